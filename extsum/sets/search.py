"""The beam search for the set with the highest expected ROUGE.

Shapes are for a beam of B sets, drawn from a pool of N sentences with U uses of n-grams.
"""

import numpy as np

from extsum.selection.constraints import Constraints
from extsum.sets.pool import Pool

_MOST_REFERENCES = 3  # a set of more words than this many references is not tried


def best_set(pool: Pool, probabilities: np.ndarray, rules: Constraints, width: int) -> list[int]:
    """The set with the most expected matches for each word of its own and of the reference.

    `probabilities` (U,) says how likely the reference is to have an n-gram at least once, twice and
    so on. So what a use earns depends on how many uses of its n-gram the set has already.
    """
    count, reference = len(pool.members), pool.reference_words
    # From here on the uses lie sentence by sentence.
    next_use, starts = np.empty((2, len(pool.order)), np.intp)
    next_use[pool.order] = pool.starts + pool.earlier_in_sentence
    starts[pool.order] = pool.starts
    uses = np.bincount(pool.owners * len(starts) + pool.starts, minlength=count * len(starts))
    advance = uses.reshape(count, -1).take(starts, axis=1)  # (N, U) once a sentence is taken

    has_needs = bool((rules.needs >= 0).any())
    sets = [0]  # each as a bit mask
    next_use = next_use[None]  # (B, U) into `probabilities`
    inside, barred = np.zeros((2, 1, count + 1), bool)
    inside[:, -1] = True  # what a sentence that needs no other points at
    barred = barred[:, :-1]
    matches, words, spent = np.zeros((3, 1, 1))
    best, highest = 0, 0.0
    while True:
        gains = np.add.reduceat(probabilities.take(next_use, mode="clip"), pool.firsts, axis=1)
        gains *= rules.weights
        matches, words, spent = matches + gains, words + pool.lengths, spent + rules.sizes  # (B, N)
        allowed = ~barred & (spent <= rules.budget)
        if best:
            allowed &= words <= _MOST_REFERENCES * reference
        if has_needs:
            allowed &= inside.take(rules.needs, axis=1)
        worth = (matches / (words + rules.recall_weight * reference) * allowed).ravel()
        ranked = (-worth).argsort(kind="stable")[: np.count_nonzero(worth)]
        if not len(ranked) or worth[ranked[0]] <= highest:
            return [int(pool.members[i]) for i in range(count) if best >> i & 1]

        grown: dict[int, int] = {}
        for cell in ranked[: width * len(sets)].tolist():
            grown.setdefault(sets[cell // count] | 1 << cell % count, cell)
            if len(grown) == width:
                break
        sets, cells = list(grown), np.array(list(grown.values()))
        best, highest = sets[0], worth[cells[0]]
        parents, added = np.divmod(cells, count)
        next_use = next_use.take(parents, axis=0) + advance.take(added, axis=0)
        barred = barred.take(parents, axis=0) | rules.conflicts.take(added, axis=0)
        matches, words, spent = (totals.take(cells)[:, None] for totals in (matches, words, spent))
        if has_needs:
            inside = inside.take(parents, axis=0)
            inside[np.arange(len(added)), added] = True
