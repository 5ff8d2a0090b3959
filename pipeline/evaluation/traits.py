"""What a summary is like, beside its ROUGE."""

import numpy as np

from extsum.scoring.passage import Passage
from extsum.selection.reading import Reading
from extsum.selection.repeats import Repeats
from extsum.text.words import count_words
from pipeline.stage.prepared import Example


def _says_twice(passage: Passage, chosen: list[int]) -> bool:
    repeats = Repeats(passage)
    for index in chosen:
        if repeats.says_the_same(index):
            return True
        repeats.add(index)
    return False


def _repeated_trigrams(passage: Passage, chosen: list[int]) -> float:
    runs, owners = passage.ngrams.trigrams
    each = [set(runs[owners == index].tolist()) for index in chosen]
    return 1 - len(set().union(*each)) / sum(map(len, each)) if any(each) else 0


def _agreement(name: str, chosen: list[int], wanted: list[int]) -> dict[str, float]:
    shared = len(set(chosen) & set(wanted))
    return {
        f"{name}_precision": shared / max(1, len(chosen)),
        f"{name}_recall": shared / max(1, len(wanted)),
    }


def traits(
    example: Example, passage: Passage, systems: dict[str, list[int]]
) -> dict[str, dict[str, float]]:
    """For each system, two lengths and then percentages. Some need marks or an answer."""
    reading = Reading(passage, np.flatnonzero(passage.selectable).tolist(), rules=True)
    marks, answer = example.marks, example.answer

    def of(chosen: list[int]) -> dict[str, float]:
        summary = [passage.sentences[index] for index in chosen]
        shares: dict[str, float] = {
            "repeated_trigrams": _repeated_trigrams(passage, chosen),
            "leaning": any(reading.lacks_context(i, chosen) for i in chosen),
            "repeating": _says_twice(passage, chosen),
            **_agreement("oracle", chosen, systems["oracle"]),
            **(_agreement("marked", chosen, marks) if marks else {}),
        }
        if answer:
            shares["answer_kept"] = answer.lower() in " ".join(summary).lower()
        lengths = {"sentences": len(summary), "words": sum(map(count_words, summary))}
        return {**lengths, **{name: 100 * share for name, share in shares.items()}}

    found = {chosen: of(list(chosen)) for chosen in set(map(tuple, systems.values()))}
    return {name: found[tuple(chosen)] for name, chosen in systems.items()}
