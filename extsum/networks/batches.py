"""Windowed documents as tensors, packed end to end."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from extsum.common.chunks import by_budget
from extsum.networks.attention import Spans, to_device
from extsum.scoring.features import features, head_parts
from extsum.scoring.windows import Windowed


@dataclass(frozen=True)
class EncoderBatch:
    """Windows that go through the encoder together, end to end on one axis."""

    ids: Tensor  # (tokens,)
    positions: Tensor  # (tokens,), from 0 in each window
    segments: Tensor  # (tokens,)
    windows: Spans  # how many tokens each window has
    rows: Tensor  # (pooled tokens,): the index of each token that is pooled into a sentence
    row_spans: Spans  # how many of those each window has
    owners: Tensor  # (pooled tokens,): each one's sentence, counted over all the documents


@dataclass(frozen=True)
class Tokenized:
    """The encoder's input."""

    batches: list[EncoderBatch]
    pooled: Tensor  # (sentences, 1): how many tokens each sentence's vector is the mean of


@dataclass(frozen=True)
class HeadInputs:
    """What the head knows of the sentences, beside their vectors."""

    documents: Spans  # how many sentences each document has
    positions: Tensor  # (sentences,), from 0 in each document
    features: Tensor  # (sentences, FEATURES)


@dataclass(frozen=True)
class Pooling:
    """From the vectors of tokens to those of sentences."""

    owners: Tensor  # (pooled tokens,): each one's sentence
    counts: Tensor  # (sentences, 1)

    def __call__(self, tokens: Tensor) -> Tensor:
        sums = tokens.new_zeros(len(self.counts), tokens.shape[1], dtype=torch.float32)
        return sums.index_add_(0, self.owners, tokens.float()) / self.counts


def pack(
    documents: Sequence[Windowed], pass_tokens: int, device: torch.device, multiple: int
) -> Tokenized:
    """Each window's length is rounded up to `multiple`, with tokens that nothing attends to."""
    windows = []  # each is (3, tokens): its ids, segments and owners
    first = 0
    for document in documents:
        owners = np.where(document.owners < 0, -1, document.owners + first)
        columns = np.stack([document.ids, document.segments, owners])
        windows += np.split(columns, np.cumsum(document.windows[:-1], dtype=int), axis=1)
        first += len(document.read)

    def rounded(window: np.ndarray) -> int:
        return -(-window.shape[1] // multiple) * multiple

    batches = []
    for chunk in by_budget(windows, rounded, pass_tokens):
        lengths = list(map(rounded, chunk))
        filled = [window.shape[1] for window in chunk]
        ends = np.cumsum(lengths)
        table = np.zeros((4, ends[-1]), np.int64)
        ids, segments, owners, positions = table  # views of its rows
        owners[:] = -1  # filler is pooled into no sentence
        for window, start, size in zip(chunk, ends - lengths, filled, strict=True):
            table[:3, start : start + size] = window
            positions[start : start + size] = np.arange(size)
        rows = np.flatnonzero(owners >= 0)
        rows_per_window = np.diff(np.searchsorted(rows, ends), prepend=0)
        batches.append(
            EncoderBatch(
                ids=to_device(ids, device),
                positions=to_device(positions, device),
                segments=to_device(segments, device),
                windows=Spans(lengths, device, filled),
                rows=to_device(rows, device),
                row_spans=Spans(rows_per_window.tolist(), device),
                owners=to_device(owners[rows], device),
            )
        )
    pooled = np.concatenate([document.pooled for document in documents])
    return Tokenized(batches, to_device(pooled[:, None], device))


def head_inputs(documents: Sequence[Windowed], device: torch.device) -> HeadInputs:
    parts = [len(part) for document in documents for part in head_parts(document)]
    return HeadInputs(
        Spans(parts, device),
        to_device(np.concatenate([np.arange(len(d.read)) for d in documents]), device),
        to_device(np.concatenate(list(map(features, documents))), device),
    )


def pooling(documents: Sequence[Windowed], device: torch.device) -> Pooling:
    counts = np.concatenate([document.pooled for document in documents])
    owners = np.arange(len(counts)).repeat(counts)
    return Pooling(to_device(owners, device), to_device(counts[:, None], device))
