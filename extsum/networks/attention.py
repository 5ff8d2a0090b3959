"""Attention over sequences that lie end to end, each seeing only itself."""

import math
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel


def to_device(array: np.ndarray, device: torch.device) -> Tensor:
    """From pinned memory, since any other copy to a GPU may wait for the work queued there."""
    tensor = torch.from_numpy(array)
    return (tensor.pin_memory() if device.type == "cuda" else tensor).to(device, non_blocking=True)


def without_cudnn() -> AbstractContextManager[object]:
    """On an H100 torch prefers cuDNN's attention, which builds a plan for every new shape."""
    kernels = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    return sdpa_kernel(kernels)


class Spans:
    """The lengths of packed sequences, and the way to a padded grid and back."""

    def __init__(
        self, lengths: list[int], device: torch.device, filled: list[int] | None = None
    ) -> None:
        """`filled` is how much of each sequence is real, where lengths were rounded up."""
        self.lengths, self.filled, self._device = lengths, filled or lengths, device

    @property
    def together(self) -> bool:
        """Whether to run as one padded grid: on a GPU, unless that would be mostly padding."""
        cells = len(self.lengths) * max(self.lengths)
        return self._device.type != "cpu" and cells <= max(4 * sum(self.lengths), 65_536)

    def split(self, packed: Tensor) -> Sequence[Tensor]:
        return packed.split(self.lengths)

    def each(self, packed: Tensor) -> list[Tensor]:
        """From (rows, heads, size) to a view of each sequence as (heads, its rows, size)."""
        return [part.transpose(0, 1) for part in self.split(packed)]

    @cached_property
    def _grid(self) -> tuple[Tensor, Tensor]:
        """The (sequences, longest) mask of real cells, and their (rows,) flat indices."""
        # Worked out on the host, where asking which cells are filled makes nothing wait. The
        # width is a multiple of 8 because CUDA's fused kernels want an aligned mask.
        longest = -(-max(self.lengths) // 8) * 8
        mask = np.arange(longest) < np.array(self.lengths)[:, None]
        return to_device(mask, self._device), to_device(np.flatnonzero(mask), self._device)

    @property
    def mask(self) -> Tensor:
        return self._grid[0]

    def pad(self, packed: Tensor) -> Tensor:
        """From (rows, ...) to (sequences, longest, ...), filled out with zeros."""
        mask, cells = self._grid
        grid = packed.new_zeros(mask.numel(), *packed.shape[1:])
        return grid.index_copy_(0, cells, packed).unflatten(0, mask.shape)

    def unpad(self, grid: Tensor) -> Tensor:
        return grid.flatten(0, 1).index_select(0, self._grid[1])


class Whole(Spans):
    """One sequence of any length, which is what an exported graph takes."""

    def __init__(self) -> None:
        super().__init__([sys.maxsize], torch.device("cpu"))

    def split(self, packed: Tensor) -> Sequence[Tensor]:
        return [packed]


def attend(
    query: Tensor, key: Tensor, value: Tensor, asking: Spans, spans: Spans, dropout: float
) -> Tensor:
    """Each input is (rows, heads, size); `asking` divides the queries and `spans` the keys.

    The result is (queries, heads * size).
    """
    way = attend_together if spans.together else attend_each
    with without_cudnn():
        return way(query, key, value, asking, spans, dropout).flatten(1)


def attend_together(
    query: Tensor, key: Tensor, value: Tensor, asking: Spans, spans: Spans, dropout: float
) -> Tensor:
    """One fused kernel over a grid: on a GPU, launches cost more than a little padding here."""
    grids = (asking.pad(query), spans.pad(key), spans.pad(value))
    q, k, v = (grid.transpose(1, 2) for grid in grids)  # (sequences, heads, longest, size)
    out = F.scaled_dot_product_attention(q, k, v, spans.mask[:, None, None], dropout)
    return asking.unpad(out.transpose(1, 2))


def attend_each(
    query: Tensor, key: Tensor, value: Tensor, asking: Spans, spans: Spans, dropout: float
) -> Tensor:
    if query.dtype == torch.bfloat16 and query.is_cpu:
        return _Bf16Attention.apply(query, key, value, asking, spans, dropout)
    outputs = [
        F.scaled_dot_product_attention(q[None], k[None, :, :n], v[None, :, :n], None, dropout)[0]
        for q, k, v, n in zip(asking.each(query), spans.each(key), spans.each(value), spans.filled)  # noqa: B905
    ]
    return torch.cat([out.transpose(0, 1) for out in outputs])


def _exponentials(query: Tensor, key: Tensor, filled: int, most: float) -> tuple[Tensor, Tensor]:
    """A softmax's numerators, (heads, queries, keys), and their sums, (heads, queries, 1).

    The sums are at most `most`. The keys must be centred.
    """
    scale = math.log2(math.e) / math.sqrt(query.shape[-1])
    # Subtracting each row's maximum only keeps the powers in range, and bf16's range is so wide
    # that they nearly always are. So that pass over the scores is made only when they were not.
    for shifted in (False, True):
        powers = torch.baddbmm(query.new_zeros(()), query, key.mT, beta=0, alpha=scale)
        if shifted:
            powers -= powers[..., :filled].amax(-1, keepdim=True)
        powers.exp2_()[..., filled:] = 0
        sums = powers.sum(-1, keepdim=True)
        if ((sums > 1e-20) & (sums < most)).all():
            break
    return powers, sums


class _Bf16Attention(torch.autograd.Function):
    """Attention as plain products. torch's fused CPU kernel runs bf16 at the fp32 rate."""

    @staticmethod
    def forward(
        ctx: Any,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        asking: Spans,
        spans: Spans,
        drop: float,
    ) -> Tensor:
        output = query.new_empty(query.shape)
        saved = []
        training = any(ctx.needs_input_grad)
        most = 1e20 if training else 1e35  # gradients are divided by the sums, and must not vanish
        sequences = (asking.each(query), spans.each(key), spans.each(value), asking.each(output))
        for q, k, v, out, filled in zip(*sequences, spans.filled, strict=True):
            # A softmax ignores a shift of the keys; centred ones give small scores, which bf16
            # holds more exactly.
            k = k - k[:, :filled].mean(1, keepdim=True)
            powers, sums = _exponentials(q, k, filled, most)
            kept = F.dropout(powers, drop) if drop else powers
            torch.div(kept @ v, sums, out=out)
            if training:
                saved += [(k, powers, kept, sums)]
        ctx.save_for_backward(query, value, output, *chain.from_iterable(saved))
        ctx.spans, ctx.drop = (asking, spans), drop
        return output

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        query, value, output, *saved = ctx.saved_tensors
        asking, spans = ctx.spans
        d_query, d_key, d_value = (x.new_empty(x.shape) for x in (query, value, value))
        scale = query.shape[-1] ** -0.5
        by_query = zip(*map(asking.each, (query, output, gradient, d_query)), strict=True)
        by_key = zip(*map(spans.each, (value, d_key, d_value)), strict=True)
        for index, ((q, out, d_out, d_q), (v, d_k, d_v)) in enumerate(
            zip(by_query, by_key, strict=True)
        ):
            k, powers, kept, sums = saved[4 * index : 4 * index + 4]
            d_out = d_out / sums
            d_v.copy_((d_out.mT @ kept).mT)
            d_scores = d_out @ v.mT  # (heads, queries, keys)
            mean = (d_out * out).sum(-1, keepdim=True)  # (heads, queries, 1)
            if ctx.drop:
                d_scores.mul_(kept).addcmul_(powers, mean, value=-1)
            else:
                d_scores.sub_(mean).mul_(powers)
            torch.mul(d_scores @ k, scale, out=d_q)
            torch.mul((q.mT @ d_scores).mT, scale, out=d_k)
        return d_query, d_key, d_value, None, None, None
