"""Counting what a job has done, and showing it."""

import sys
import threading
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field

from extsum.batch.sources import START, Position, Source, is_stream
from extsum.batch.work import Result, Results
from extsum.common.errors import UserError, note

_ERRORS_SHOWN = 5


@dataclass
class Tally:
    position: Position = START  # of the first chunk that is not done
    documents: int = 0
    failed: int = 0
    first_errors: list[str] = field(default_factory=list)
    tokens_cut: int = 0

    def add(self, result: Result) -> None:
        source, chunk = result.position
        self.position = (source, chunk + 1)
        self.documents += result.documents
        self.failed += len(result.errors)
        self.first_errors = (self.first_errors + result.errors)[:_ERRORS_SHOWN]
        self.tokens_cut += result.tokens_cut

    def faults(self) -> str:
        """What to tell the user about the bad documents."""
        if self.documents == 1:
            return self.first_errors[0]
        more = self.failed - len(self.first_errors)
        return "\n  ".join(
            [
                f"{self.failed:,} of {self.documents:,} documents could not be read. The output "
                "gives the reason in place of each one's summary.",
                *self.first_errors,
                *[f"and {more:,} more"] * bool(more),
            ]
        )

    def mention_cut(self) -> None:
        if self.tokens_cut:
            note(f"This model's caps left {self.tokens_cut:,} tokens unread.")


def with_progress(results: Results, sources: Sequence[Source], done: int = 0) -> Results:
    """Documents a second and the time left: each second on a terminal, else twice a minute."""
    from tqdm import tqdm

    seconds = 1 if sys.stderr.isatty() else 30
    bar = tqdm(initial=done, unit=" docs", delay=2 * seconds, mininterval=seconds, smoothing=0.1)

    def count() -> None:
        if not any(is_stream(path) for source in sources for path in source.files.paths):
            with suppress(UserError):
                bar.total = sum(source.count() for source in sources)

    # A table does not say how long it is. Counting it neither holds up the start nor a short job.
    counter = threading.Timer(seconds, count)
    counter.daemon = True
    counter.start()
    try:
        with bar, closing(results):
            for result in results:
                yield result
                bar.update(result.documents)
    finally:
        counter.cancel()
