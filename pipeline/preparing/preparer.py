"""Splitting, tokenising and labelling documents, on every core and in bounded memory."""

import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import median_low

import numpy as np
import pyarrow as pa
from tqdm import tqdm

from extsum.common.errors import UserError
from extsum.common.orphans import die_with_parent
from extsum.documents.document import Document
from extsum.scoring.tokenizer import Tokenizer
from extsum.text.sentences import length, split, split_reference
from extsum.text.words import stemmer
from pipeline.preparing import labels
from pipeline.preparing.params import LabelParams
from pipeline.preparing.splits import SPLITS, Splits, set_name
from pipeline.stage.prepared import SCHEMA, split_path

_CHUNK_CHARACTERS = 400_000
_SIZE_SAMPLE = 1000


def summary_size(splits: Splits, language: str) -> int:
    """The median number of sentences in the first training references."""
    training = (document for name, document in splits if name == "train")
    references = (r for document in islice(training, _SIZE_SAMPLE) for r in document.references)
    return max(1, median_low(len(split_reference(r, language)) for r in references))


@dataclass
class Preparer:
    tokenizer: Tokenizer
    language: str
    params: LabelParams
    size: int

    def _labels(self, overlap: labels.Overlap, oracle: list[int]) -> np.ndarray:
        if self.params.method == "soft":
            return labels.soft(overlap, self.size, self.params.temperature, oracle)
        best = oracle if self.params.method == "greedy" else labels.exhaustive(overlap, self.size)
        return np.isin(np.arange(len(overlap.counts)), best).astype(np.float32)

    def batch(self, name: str, documents: list[Document]) -> pa.RecordBatch:
        stems = stemmer(self.language).tokenize
        texts = [split(document.text, self.language).sentences for document in documents]
        rows = []
        for document, sentences, tokens in zip(
            documents, texts, self.tokenizer.encode(texts), strict=True
        ):
            references = [split_reference(r, self.language) for r in document.references]
            overlap = labels.Overlap(
                list(map(stems, sentences)), [list(map(stems, r)) for r in references]
            )
            oracle = labels.greedy(overlap, self.size)
            try:
                targets = (
                    np.zeros(0, np.float32) if name == "test" else self._labels(overlap, oracle)
                )
            except UserError as error:
                raise UserError(f"{document.where}: {error}") from None
            test_set = set_name(document) if name == "test" else ""
            rows.append(
                (document.id, test_set, sentences, references)
                + (tokens.ids, tokens.lengths, tokens.words, targets, oracle)
            )
        return pa.record_batch(list(zip(*rows, strict=True)), schema=SCHEMA)


_worker: Preparer


def _start_worker(preparer: Preparer) -> None:
    global _worker
    _worker = preparer
    os.environ["TOKENIZERS_PARALLELISM"] = "false"  # the other cores have workers of their own
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    die_with_parent()


def _work(name: str, documents: list[Document]) -> pa.RecordBatch:
    return _worker.batch(name, documents)


def _chunks(splits: Splits) -> Iterator[tuple[str, list[Document]]]:
    """Chunks within one split, so that a split's file does not change when another does."""
    waiting: dict[str, list[Document]] = {name: [] for name in SPLITS}
    sizes = dict.fromkeys(SPLITS, 0)
    for name, document in splits:
        waiting[name].append(document)
        sizes[name] += length(document.text) + 100
        if sizes[name] >= _CHUNK_CHARACTERS:
            yield name, waiting[name]
            waiting[name], sizes[name] = [], 0
    yield from ((name, documents) for name, documents in waiting.items() if documents)


def write_splits(splits: Splits, preparer: Preparer, folder: Path, workers: int) -> None:
    context = multiprocessing.get_context("spawn")
    with ExitStack() as stack:
        pool = ProcessPoolExecutor(workers, context, _start_worker, (preparer,))
        stack.callback(pool.shutdown, cancel_futures=True)
        progress = stack.enter_context(tqdm(desc="preprocess", unit=" documents", disable=None))
        files = {
            name: stack.enter_context(pa.ipc.new_file(str(split_path(folder, name)), SCHEMA))
            for name in SPLITS
        }
        running: deque[tuple[str, Future[pa.RecordBatch]]] = deque()

        def drain(down_to: int) -> None:
            while len(running) > down_to:
                name, future = running.popleft()
                files[name].write_batch(future.result())
                progress.update(future.result().num_rows)

        try:
            for name, documents in _chunks(splits):
                running.append((name, pool.submit(_work, name, documents)))
                drain(3 * workers)
            drain(0)
        except BrokenExecutor:
            raise UserError(
                "a worker was killed, perhaps for lack of memory; lower runtime.threads"
            ) from None
