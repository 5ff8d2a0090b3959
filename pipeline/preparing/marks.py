"""Labels from what people gave beside a reference: marked passages, or a question's answer."""

import numpy as np

from extsum.text.sentences import SplitText
from extsum.text.words import words


def marked_sentences(text: SplitText, marks: list[tuple[int, int]]) -> list[int]:
    """Those that share half of their characters with a mark, or half of the mark's."""
    starts, ends = np.array(text.spans, int).reshape(-1, 2).T
    marked: set[int] = set()
    for start, end in marks:
        for index in range(ends.searchsorted(start, "right"), starts.searchsorted(end)):
            shared = min(end, ends[index]) - max(start, starts[index])
            if 2 * shared >= min(end - start, ends[index] - starts[index]):
                marked.add(index)
    return sorted(marked)


def answer_sentence(sentences: list[str], query: str, answer: str) -> list[int]:
    """Of the sentences that hold the answer, the one most like the question, if there is any."""
    asked, sought = set(words(query)), answer.lower()
    holding = [index for index, sentence in enumerate(sentences) if sought in sentence.lower()]
    # Longer words are rarer, and say more.
    holding.sort(key=lambda i: -sum(map(len, asked.intersection(words(sentences[i])))))
    return holding[:1]
