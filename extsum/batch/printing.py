"""Streaming summaries to standard output."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import chain, islice
from tempfile import TemporaryFile
from typing import Any

from extsum.batch.progress import Tally, with_progress
from extsum.batch.sources import START, Files, divide, is_same_file
from extsum.batch.work import Job, ModelChoice, Runner
from extsum.common.errors import UserError, note, printable
from extsum.output.summaries import UNANSWERED, Outcome, as_row, as_text, json_lines
from extsum.sets.saved import load_policy
from extsum.summarizer.request import Request

# No JSON, so that a program which ignores the exit status still notices.
_INCOMPLETE = "INCOMPLETE: extsum stopped here, before the end of its input"


def _rows(outcomes: list[Outcome]) -> list[dict[str, Any]]:
    return list(map(as_row, outcomes))


def _articles(outcomes: list[Outcome]) -> str:
    from extsum.output.page import articles

    return articles(outcomes)


def _as_texts(chunks: Iterable[list[dict[str, Any]]]) -> Iterator[str]:
    rows = chain.from_iterable(chunks)
    first = list(islice(rows, 2))
    if len(first) != 1:
        yield from map(as_text, chain(first, rows))
    elif first[0].get("unanswered"):
        note(UNANSWERED)
    elif "summary" in first[0]:
        yield printable(f"{first[0]['summary']}\n")


def _print_page(articles: Iterable[str], subtitle: str) -> None:
    from extsum.output.page import render_articles

    # A browser shows half a page as if it were whole, so nothing is printed until it is.
    with TemporaryFile("w+", encoding="utf-8") as page:
        page.writelines(map(printable, render_articles("Summaries", subtitle, articles)))
        page.seek(0)
        shutil.copyfileobj(page, sys.stdout)


def _print(pieces: Iterable[str]) -> None:
    begun = writing = False
    try:
        for piece in pieces:
            begun = writing = True
            print(piece, end="", flush=True)
            writing = False
    except BaseException as error:
        signalled = not isinstance(error, Exception)
        if (begun or signalled) and not isinstance(error, BrokenPipeError):
            print("\n" * writing + _INCOMPLETE, flush=True)
        raise


def _without_own_output(files: Files) -> Files:
    """As in `extsum summarize notes > notes/summaries.txt`."""
    own = os.fstat(sys.stdout.fileno())
    others = [path for path in files.paths if not (path.is_file() and is_same_file(path, own))]
    return files if others == files.paths else files.only(others)


def print_summaries(
    inputs: Sequence[Files],
    model: ModelChoice,
    request: Request,
    run: Runner,
    format: str,
    all_scores: bool,
) -> Tally:
    lines = partial(json_lines, all_scores=all_scores, with_cells=False)
    renders: dict[str, Any] = {"text": _rows, "jsonl": lines, "html": _articles}
    job, tally = Job(model, request, renders[format]), Tally()
    sources = divide(list(map(_without_own_output, inputs)))
    results = run(job, sources, START)
    if sys.stderr.isatty() and not sys.stdout.isatty():  # a bar would run into the summaries
        results = with_progress(results, sources)

    def outputs() -> Iterator[Any]:
        for result in results:
            tally.add(result)
            yield result.output
        if not tally.documents:
            raise UserError("the input holds no documents")

    with closing(results):
        if format == "html":
            _print_page(outputs(), f"{request.policy(load_policy(model.saved))}.")
        else:
            _print(_as_texts(outputs()) if format == "text" else map(bytes.decode, outputs()))
    return tally
