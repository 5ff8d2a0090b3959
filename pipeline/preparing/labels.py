"""Training labels: which sentences, taken together, best match the references.

A set of sentences is worth its ROUGE-1 F1 plus its ROUGE-2 F1 against the reference it matches
best. No bigram spans two sentences, so a set's counts are the sum of its sentences' counts.
"""

from collections.abc import Sequence
from functools import cache
from itertools import chain, combinations, islice, repeat
from math import comb

import numpy as np

from extsum.common.errors import UserError

Words = Sequence[Sequence[str]]  # the words of each sentence

MAX_EXHAUSTIVE_SETS = 2_000_000
_SMALL_SIZE, _SMALL_POOL = 4, 8  # up to this size, soft labels score every set in the pool
_BEAM, _MAX_POOL = 12, 160


class Overlap:
    """A document's sentences as counts of the references' unigrams and bigrams."""

    def __init__(self, sentences: Words, references: Sequence[Words]) -> None:
        targets = list(chain.from_iterable(references))
        rows = [*targets, *sentences]
        known = {word: i for i, word in enumerate(dict.fromkeys(chain.from_iterable(targets)))}
        lengths = np.fromiter(map(len, rows), np.int64, len(rows))
        ids = np.fromiter(map(known.get, chain.from_iterable(rows), repeat(-1)), np.int64)
        row = np.repeat(np.arange(len(rows)), lengths)

        paired = (row[:-1] == row[1:]) & (ids[:-1] >= 0) & (ids[1:] >= 0)
        pairs, pair_row = (ids[:-1] * len(known) + ids[1:])[paired], row[:-1][paired]
        # The last entry is past every pair, so that each search lands on something.
        wanted = np.append(np.unique(pairs[pair_row < len(targets)]), len(known) ** 2)
        place = np.searchsorted(wanted, pairs)
        hit = wanted[place] == pairs

        # Columns: the unigrams, the bigrams, then the sentence's total of each.
        width = len(known) + len(wanted) + 1
        cells = [(row * width + ids)[ids >= 0], (pair_row * width + len(known) + place)[hit]]
        counts = np.zeros((len(rows), width), np.float32)
        np.add.at(counts.reshape(-1), np.concatenate(cells), np.float32(1))
        counts[:, -2], counts[:, -1] = lengths, np.maximum(lengths - 1, 0)

        self.counts = counts[len(targets) :]
        self._orders = np.zeros((width, 2), np.float32)
        self._orders[: len(known), 0] = self._orders[len(known) : -2, 1] = 1
        ends = np.cumsum([len(reference) for reference in references])
        self._limits = [part.sum(0) for part in np.split(counts[: len(targets)], ends[:-1])]

    def worth(self, counts: np.ndarray) -> np.ndarray:
        """The worth of each set, given as a row of summed counts."""
        best = np.zeros(len(counts))
        for limit in self._limits:
            matched = (np.minimum(counts, limit) @ self._orders).astype(float)
            f1 = 2 * matched / np.maximum(counts[:, -2:] + limit[-2:], 1)
            best = np.maximum(best, f1[:, 0] + f1[:, 1])
        return best


def greedy(overlap: Overlap, size: int) -> list[int]:
    """Add the sentence that raises the worth most, while one does."""
    chosen: list[int] = []
    total, best = np.zeros(overlap.counts.shape[1], np.float32), 0.0
    for _ in range(min(size, len(overlap.counts))):
        worth = overlap.worth(overlap.counts + total)
        worth[chosen] = 0
        index = int(worth.argmax())
        if worth[index] <= best:
            break
        chosen.append(index)
        total, best = total + overlap.counts[index], worth[index]
    return sorted(chosen)


def exhaustive(overlap: Overlap, size: int) -> list[int]:
    """The best of all sets; a tie goes to the smaller, then the earlier."""
    useful = np.flatnonzero(overlap.worth(overlap.counts) > 0).tolist()
    sizes = range(1, min(size, len(useful)) + 1)
    if sum(comb(len(useful), k) for k in sizes) > MAX_EXHAUSTIVE_SETS:
        raise UserError(
            f"labels.method: exhaustive would score more than {MAX_EXHAUSTIVE_SETS:,} sets of up "
            f"to {size} among {len(useful)} sentences; use soft or greedy, or lower labels.size"
        )
    chosen: list[int] = []
    best = 0.0
    for k in sizes:
        sets = combinations(useful, k)
        while len(block := np.array(list(islice(sets, 4096)))):
            worth = overlap.worth(overlap.counts[block].sum(1))
            if worth.max() > best:
                chosen, best = block[worth.argmax()].tolist(), worth.max()
    return chosen


def soft(overlap: Overlap, size: int, temperature: float, oracle: list[int]) -> np.ndarray:
    """Each sentence's share of a softmax over good sets.

    The sets are drawn from a pool: the greedy oracle, then the sentences worth most alone.
    """
    labels = np.zeros(len(overlap.counts), np.float32)
    priority = overlap.worth(overlap.counts)
    priority[oracle] += 2
    most = _SMALL_POOL if size <= _SMALL_SIZE else min(4 * size, _MAX_POOL)
    pool = np.argsort(-priority, kind="stable")[:most]
    pool = pool[priority[pool] > 0]
    if len(pool):
        if size <= _SMALL_SIZE:
            members = _all_sets(len(pool), size)
            worth = overlap.worth(members @ overlap.counts[pool])
        else:
            members, worth = _beam_sets(overlap, overlap.counts[pool], size)
        weights = np.exp((worth - worth.max()) / temperature)
        labels[pool] = weights @ members / weights.sum()
    return labels


@cache
def _all_sets(pool: int, size: int) -> np.ndarray:
    """A row of zeros and ones for each set of up to `size`."""
    members = (np.arange(1, 2**pool)[:, None] >> np.arange(pool)) & 1
    return members[members.sum(1) <= size].astype(np.float32)


def _beam_sets(overlap: Overlap, counts: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The best few sets of each size, each grown from the best of the size before."""
    beam, totals = np.zeros((1, len(counts)), bool), np.zeros_like(counts[:1])
    members, worths = [], []
    for _ in range(min(size, len(counts))):
        parent, added = np.nonzero(~beam)
        worth = np.concatenate([overlap.worth(total + counts) for total in totals])[~beam.ravel()]
        grown = beam[parent]
        grown[np.arange(len(added)), added] = True
        distinct: dict[bytes, int] = {}
        for index in np.argsort(-worth, kind="stable"):
            distinct.setdefault(grown[index].tobytes(), index)
            if len(distinct) == _BEAM:
                break
        kept = list(distinct.values())
        beam, totals = grown[kept], totals[parent[kept]] + counts[added[kept]]
        members.append(beam)
        worths.append(worth[kept])
    return np.concatenate(members), np.concatenate(worths)
