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
from typing import Any

import numpy as np
import pyarrow as pa
from tqdm import tqdm

from extsum.common.errors import UserError
from extsum.common.orphans import die_with_parent
from extsum.scoring.passage import Tokens
from extsum.scoring.tokenizer import Tokenizer
from extsum.text.ngrams import Ngrams
from extsum.text.sentences import SplitText, length, split, split_reference
from extsum.text.words import stemmer
from pipeline.preparing import labels
from pipeline.preparing.marks import answer_sentence, marked_sentences
from pipeline.preparing.overlap import Overlap
from pipeline.preparing.params import LabelParams
from pipeline.preparing.splits import Placed, Splits
from pipeline.preparing.survey import SPLITS
from pipeline.stage.prepared import SCHEMA, checksum, split_path

_CHUNK_CHARACTERS = 400_000
_SIZE_SAMPLE = 1000


def summary_sizes(splits: Splits, params: LabelParams) -> dict[str, int]:
    """Each part's `labels.size`. With auto, the median number of sentences in its first training
    references, or for a part that has none in those of its next split."""
    if params.size != "auto":
        return {part.name: params.size for part in splits.parts}
    sizes = {}
    for number, part in enumerate(splits.parts):
        name = next((name for name in SPLITS if splits.counts(name)[number]), "train")
        rows = (row for row in splits.of_part(number) if row.split == name)
        counts = [
            len(split_reference(reference, row.language))
            for row in islice(rows, min(_SIZE_SAMPLE, splits.counts(name)[number]))
            for reference in row.document.references
        ]
        sizes[part.name] = max(1, median_low(counts or [1]))
    return sizes


def _lengths(sentences: list[str]) -> Tokens:
    """For a light model, whose tokens are words."""
    lengths = Ngrams(sentences).lengths.astype(np.int32)
    return Tokens(lengths[:0], lengths, lengths)


@dataclass
class Preparer:
    tokenizer: Tokenizer | None  # a light model has none
    params: LabelParams
    sizes: dict[str, int]  # by part

    def _labels(self, row: Placed, overlap: Overlap, oracle: list[int]) -> np.ndarray:
        size, method = self.sizes[row.part], self.params.method
        if row.split == "test":
            return np.zeros(0, np.float32)
        if method == "soft":
            return labels.soft(overlap, size, self.params.temperature, oracle)
        try:
            best = oracle if method == "greedy" else labels.exhaustive(overlap, size)
        except UserError as error:
            raise UserError(f"{row.document.where}: {error}") from None
        return np.isin(np.arange(len(overlap)), best).astype(np.float32)

    def _prepare(self, row: Placed, text: SplitText, tokens: Tokens) -> dict[str, Any]:
        stems = stemmer(row.language).tokenize
        sentences, selectable = text.sentences, text.selectable
        references = [split_reference(r, row.language) for r in row.document.references]
        # A sentence with no words is worth nothing, so it gets no label.
        allowed = selectable if any(selectable) else [True] * len(sentences)
        words = [stems(s) if ok else [] for s, ok in zip(sentences, allowed, strict=True)]
        overlap = Overlap(words, [list(map(stems, reference)) for reference in references])
        oracle = labels.greedy(overlap, self.sizes[row.part])
        document, targets = row.document, self._labels(row, overlap, oracle)
        marks = marked_sentences(text, document.marks)
        taught = marks
        if document.answer and not marks:
            taught = answer_sentence(sentences, document.query or "", document.answer)
        if taught and len(targets):
            flags = np.isin(np.arange(len(sentences)), taught).astype(np.float32)
            # Marks and a written reference count alike. A short answer is no summary to match.
            targets = flags if document.answer else (flags + targets) / 2
        return {
            "id": row.document.id,
            "test_set": row.test_set,
            "part": row.part,
            "language": row.language,
            "group": row.group,
            "sentences": sentences,
            "selectable": np.array(selectable, np.uint8),
            "prominence": text.prominence,
            "references": references,
            "ids": tokens.ids,
            "lengths": tokens.lengths,
            "words": tokens.words,
            "labels": targets,
            "marks": marks,
            "query": document.query,
            "answer": document.answer,
            "oracle": oracle,
        }

    def batch(self, rows: list[Placed]) -> pa.RecordBatch:
        texts = [split(row.document.text, row.language) for row in rows]
        sentences = [text.sentences for text in texts]
        tokens = self.tokenizer.encode(sentences) if self.tokenizer else map(_lengths, sentences)
        return pa.RecordBatch.from_pylist(list(map(self._prepare, rows, texts, tokens)), SCHEMA)


_worker: Preparer


def _start_worker(preparer: Preparer) -> None:
    global _worker
    _worker = preparer
    os.environ["TOKENIZERS_PARALLELISM"] = "false"  # the other cores have workers of their own
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    die_with_parent()


def _work(rows: list[Placed]) -> pa.RecordBatch:
    return _worker.batch(rows)


def _chunks(splits: Splits) -> Iterator[tuple[str, list[Placed]]]:
    """Chunks within one split, so that a split's file does not change when another does."""
    waiting: dict[str, list[Placed]] = {name: [] for name in SPLITS}
    sizes = dict.fromkeys(SPLITS, 0)
    for row in splits:
        name = row.split
        waiting[name].append(row)
        sizes[name] += length(row.document.text) + 100
        if sizes[name] >= _CHUNK_CHARACTERS:
            yield name, waiting[name]
            waiting[name], sizes[name] = [], 0
    yield from ((name, rows) for name, rows in waiting.items() if rows)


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
                batch = future.result()
                files[name].write_batch(batch, checksum(batch))
                progress.update(batch.num_rows)

        try:
            for name, rows in _chunks(splits):
                running.append((name, pool.submit(_work, rows)))
                drain(3 * workers)
            drain(0)
        except BrokenExecutor:
            raise UserError(
                "a worker was killed, perhaps for lack of memory; lower runtime.threads"
            ) from None
