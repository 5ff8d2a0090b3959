"""What a worker does with documents. The command, the stage, Ray and the server all run this."""

import sys
from collections import defaultdict
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from extsum.batch.sources import Chunk, Position, Source
from extsum.common.chunks import by_budget
from extsum.documents.document import Document
from extsum.output.summaries import Outcome
from extsum.scoring.saved import READY, SavedModel
from extsum.summarizer.api import Summarizer
from extsum.summarizer.request import Request
from extsum.summarizer.together import check_joint_size
from extsum.text.sentences import length, text_size


@dataclass(frozen=True)
class ModelChoice:
    """Names a model, so that each process can load its own."""

    folder: Path | None  # None is the ready model
    device: str = "auto"
    precision: str = "auto"

    @property
    def saved(self) -> SavedModel:
        return SavedModel(self.folder or READY)

    @property
    def may_use_gpu(self) -> bool:
        return self.device != "cpu" and self.precision != "int8" and not self.saved.is_light

    def load(self) -> Summarizer:
        summarizer = Summarizer.load(self.folder, self.device, self.precision)
        if "torch" in sys.modules:
            from extsum.networks.hardware import keep_freed_memory

            keep_freed_memory()
        return summarizer


def request_for(document: Document, request: Request) -> Request:
    """What a row says of itself fills in what the caller left open."""
    own = {"language": document.language, "query": document.query}
    update = {name: value for name, value in own.items() if value and not getattr(request, name)}
    return request.model_copy(update=update) if update else request


def summarize_each(
    summarizer: Summarizer, documents: Sequence[Document], requests: Sequence[Request]
) -> list[Outcome]:
    """Documents with equal requests share a batch. One that cannot be read gives its error."""
    outcomes = [Outcome(document, None, document.error) for document in documents]
    groups = defaultdict(list)
    for index, document in enumerate(documents):
        if not document.error:
            groups[request_for(document, requests[index])].append(index)
    for request, indices in groups.items():
        sizes = {index: text_size(documents[index].text) for index in indices}
        for batch in by_budget(indices, sizes.__getitem__, summarizer.chunk_tokens):
            summaries = summarizer.summarize_batch([documents[i].text for i in batch], request)
            for index, summary in zip(batch, summaries, strict=True):
                outcomes[index] = Outcome(documents[index], summary, None)
    return outcomes


def summarize_as_one(
    summarizer: Summarizer, documents: Sequence[Document], request: Request
) -> list[Outcome]:
    """One summary of those that could be read, and then the others' errors."""
    good = [document for document in documents if not document.error]
    errors = [Outcome(document, None, document.error) for document in documents if document.error]
    if not good:
        return errors
    summary = summarizer.summarize_sources([d.text for d in good], [d.id for d in good], request)
    return [Outcome(Document("together", "", "all documents"), summary, None), *errors]


@dataclass(frozen=True)
class Result:
    position: Position
    output: Any  # what the job's `render` made of the chunk
    documents: int
    errors: list[str]
    tokens_cut: int


@dataclass(frozen=True)
class Job:
    model: ModelChoice
    request: Request
    render: Callable[[list[Outcome]], Any]  # runs in the worker, to spare the one writer
    together: bool = False  # whether a chunk's documents get one summary

    @cached_property
    def summarizer(self) -> Summarizer:
        return self.model.load()

    def __call__(self, chunk: Chunk) -> Result:
        documents = list(chunk.documents)
        if self.together:
            outcomes = summarize_as_one(self.summarizer, documents, self.request)
        else:
            outcomes = summarize_each(self.summarizer, documents, [self.request] * len(documents))
        errors = [outcome.error for outcome in outcomes if outcome.error]
        cut = sum(o.summary.tokens_cut for o in outcomes if o.summary is not None)
        return Result(chunk.position, self.render(outcomes), len(documents), errors, cut)


Results = Generator[Result, None, None]  # to close it ends its workers
# Gives the result of each chunk from a position on, in order.
Runner = Callable[[Job, Sequence[Source], Position], Results]


def run_here(job: Job, sources: Sequence[Source], start: Position) -> Results:
    return (job(chunk) for source in sources for chunk in source.chunks(start))


def run_together(job: Job, sources: Sequence[Source], start: Position) -> Results:
    """All the input as one chunk."""
    documents, size = [], 0
    for document in (d for s in sources for chunk in s.chunks(start) for d in chunk.documents):
        documents.append(document)
        check_joint_size(size := size + length(document.text))
    yield replace(job, together=True)(Chunk(start, documents))
