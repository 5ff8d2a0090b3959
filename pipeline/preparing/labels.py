"""Training labels: which sentences, taken together, best match the references."""

from functools import cache
from itertools import combinations, islice
from math import comb

import numpy as np

from extsum.common.errors import UserError
from pipeline.preparing.overlap import Overlap, Pool, worth

MAX_EXHAUSTIVE_SETS = 2_000_000
_BLOCK_CELLS = 2_000_000  # of counts that the exhaustive search holds at once
_SMALL_SIZE, _SMALL_POOL = 4, 8  # up to this size, soft labels score every set in the pool
_BEAM, _MAX_POOL = 12, 160


def greedy(overlap: Overlap, size: int) -> list[int]:
    """Add the sentence that raises the worth most, while one does."""
    chosen: list[int] = []
    best = 0.0
    # Of the chosen set with each sentence added to it in turn:
    matched = overlap.matched.copy()  # (references, sentences, 2)
    sizes = overlap.sizes.copy()  # (sentences, 2)
    gains = overlap.matched.copy()  # the added sentence's share of `matched`
    left = overlap.limits  # (references, grams): what the chosen set has yet to match
    for _ in range(min(size, len(overlap))):
        values = worth(matched, sizes, overlap.reference_sizes)
        values[chosen] = 0
        index = int(values.argmax())
        if values[index] <= best:
            break
        chosen.append(index)
        best = values[index]
        if len(chosen) == size:
            break
        after, entries = overlap.taking(index, left)
        lost = overlap.matches(left, entries) - overlap.matches(after, entries)
        matched += gains[:, index, None] - lost
        gains -= lost
        sizes += overlap.sizes[index]
        left = after
    return sorted(chosen)


def exhaustive(overlap: Overlap, size: int) -> list[int]:
    """The best of all sets; a tie goes to the smaller, then the earlier."""
    if size == 1:
        return greedy(overlap, size)
    useful = np.flatnonzero(overlap.alone() > 0)
    sizes = range(1, min(size, len(useful)) + 1)
    if sum(comb(len(useful), k) for k in sizes) > MAX_EXHAUSTIVE_SETS:
        raise UserError(
            f"labels.method: exhaustive would score more than {MAX_EXHAUSTIVE_SETS:,} sets of up "
            f"to {size} among {len(useful)} sentences; use soft or greedy, or lower labels.size"
        )
    chosen: list[int] = []
    best = 0.0
    pool = overlap.pool(useful)
    for k in sizes:
        sets = combinations(range(len(useful)), k)
        at_once = _BLOCK_CELLS // (k * pool.counts.shape[1]) + 1
        while len(block := np.array(list(islice(sets, at_once)))):  # (sets, k)
            values = pool.worth(pool.counts[block].sum(1))
            if values.max() > best:
                chosen, best = useful[block[values.argmax()]].tolist(), values.max()
    return chosen


def soft(overlap: Overlap, size: int, temperature: float, oracle: list[int]) -> np.ndarray:
    """Each sentence's share of a softmax over good sets.

    The sets are drawn from a pool: the greedy oracle, then the sentences worth most alone.
    """
    labels = np.zeros(len(overlap), np.float32)
    priority = overlap.alone()
    priority[oracle] += 2
    most = _SMALL_POOL if size <= _SMALL_SIZE else min(4 * size, _MAX_POOL)
    best = np.argsort(-priority, kind="stable")[:most]
    best = best[priority[best] > 0]
    if len(best):
        pool = overlap.pool(best)
        if size <= _SMALL_SIZE:
            members = _all_sets(len(best), size)
            values = pool.worth(members @ pool.counts)
        else:
            members, values = _beam_sets(pool, size)
        weights = np.exp((values - values.max()) / temperature)
        labels[best] = weights @ members / weights.sum()
    return labels


@cache
def _all_sets(pool: int, size: int) -> np.ndarray:
    """A row of zeros and ones for each set of up to `size`."""
    members = (np.arange(1, 2**pool)[:, None] >> np.arange(pool)) & 1
    return members[members.sum(1) <= size].astype(np.float32)


def _beam_sets(pool: Pool, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The best few sets of each size, each grown from the best of the size before."""
    counts = pool.counts
    beam, totals = np.zeros((1, len(counts)), bool), np.zeros_like(counts[:1])
    members, worths = [], []
    for _ in range(min(size, len(counts))):
        parent, added = np.nonzero(~beam)
        values = np.concatenate([pool.worth(total + counts) for total in totals])[~beam.ravel()]
        grown = beam[parent]
        grown[np.arange(len(added)), added] = True
        distinct: dict[bytes, int] = {}
        for index in np.argsort(-values, kind="stable"):
            distinct.setdefault(grown[index].tobytes(), index)
            if len(distinct) == _BEAM:
                break
        kept = list(distinct.values())
        beam, totals = grown[kept], totals[parent[kept]] + counts[added[kept]]
        members.append(beam)
        worths.append(values[kept])
    return np.concatenate(members), np.concatenate(worths)
