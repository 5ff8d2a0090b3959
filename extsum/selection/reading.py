"""The reader's rules: which sentences say nothing, and which make no sense alone."""

import re
from collections.abc import Container
from functools import cached_property

from extsum.scoring.passage import Passage
from extsum.selection.cues import PERSONS, Verdict, cues_of, is_question
from extsum.selection.surnames import introductions

_FRAGMENT_WORDS = 5
_QUESTION_SHARE = 0.15  # of its sentences; with this many, questions carry a document's meaning
# Half a sentence: it leads into a list or trails off, or is the rest of a broken line.
_OPEN_END = re.compile(r"(?:[:：;；,…]|: ?\.|\.\.\.|; (?:and|or))$")
_OPEN_START = re.compile(r"(?:\(?\w{1,3}[.)] )?[a-z]+\b(?![\w.:-])|\[[^\]]*\]\W*$")
_HEADLINE = re.compile(r".{,120}[^)\]] \.")
_MOST_CONTEXT = 2  # earlier sentences that one may bring along
_MOST_SKIPPED = 8  # on the way back to one that is needed


class Reading:
    """Judges a document's sentences as they are asked about, since most never are."""

    def __init__(self, passage: Passage, candidates: list[int], rules: bool) -> None:
        """`candidates` are the sentences that can be chosen, best first."""
        self.passage, self._candidates, self.rules = passage, set(candidates), rules
        self._first = min(candidates, default=0)
        # "Click here to reset your password." is no teaser to someone who asked how.
        self._answer = candidates[0] if candidates and passage.query is not None else None
        self._verdicts: dict[int, Verdict] = {}

    def _verdict(self, index: int) -> Verdict:
        if index not in self._verdicts:
            sentence, language = self.passage.sentences[index], self.passage.language_of(index)
            self._verdicts[index] = cues_of(language).read(sentence) if self.rules else Verdict()
        return self._verdicts[index]

    @cached_property
    def _fragments(self) -> list[bool]:
        lengths = self.passage.ngrams.lengths
        short = lengths <= _FRAGMENT_WORDS
        terse = 2 * (lengths @ short) >= lengths.sum()  # short sentences are how it is written
        return (lengths == 0 if terse else short).tolist()

    def is_fragment(self, index: int) -> bool:
        """Its few words would pay their way in ROUGE, and tell a reader nothing."""
        return self._fragments[index]

    @cached_property
    def _is_conversation(self) -> bool:
        sentences = self.passage.sentences
        return sum(map(is_question, sentences)) >= _QUESTION_SHARE * len(sentences)

    @cached_property
    def _is_cased(self) -> bool:
        firsts = "".join([sentence[:1] for sentence in self.passage.sentences])
        return 3 * sum(map(str.islower, firsts)) < len(firsts)

    @cached_property
    def _has_loose_stops(self) -> bool:
        """Tokenised text has a space before its full stops, as has text that lost its citations."""
        sentences = self.passage.sentences
        return 5 * sum([sentence.endswith(" .") for sentence in sentences]) > len(sentences)

    def _is_headline(self, sentence: str) -> bool:
        """News corpora give " ." to a line that had no full stop: a link, caption or subhead."""
        return bool(_HEADLINE.fullmatch(sentence)) and not self._has_loose_stops

    @cached_property
    def _introductions(self) -> dict[int, int]:
        is_wanted = self.rules and self._is_cased and not self._is_conversation
        return introductions(self.passage.ngrams) if is_wanted else {}

    def _is_unfinished(self, index: int) -> bool:
        """A German letter's first sentence starts small, after its greeting."""
        sentence = self.passage.sentences[index]
        is_rest = self._is_cased and index != self._first and _OPEN_START.match(sentence)
        return bool(is_rest or _OPEN_END.search(sentence[-6:]))

    def _is_stranded(self, index: int) -> bool:
        """It leans on a heading, a table or an earlier section, which cannot come with it."""
        opens = index == self._first or not self.passage.sentences[index - 1]
        return self._verdict(index).leans and not opens and self._before(index) is None

    def is_idle_question(self, index: int) -> bool:
        sentence = self.passage.sentences[index]
        return self.rules and is_question(sentence) and not self._is_conversation

    def is_filler(self, index: int) -> bool:
        """A fragment, a caption or a question: taken only where there is room to spare."""
        return self.rules and (
            self.is_fragment(index)
            or self.is_idle_question(index)
            or self._is_unfinished(index)
            or self._is_headline(self.passage.sentences[index])
            or self._verdict(index).aside
            or (self.passage.query is None and self._is_stranded(index))
        )

    def is_furniture(self, index: int) -> bool:
        return self._verdict(index).furniture and index != self._answer

    def _before(self, index: int) -> int | None:
        """The sentence before, teasers aside. The first of a section has none."""
        for earlier in range(index - 1, index - _MOST_SKIPPED, -1):
            if earlier not in self._candidates:
                break
            if not self.is_furniture(earlier):
                return earlier
        return None

    def _naming(self, index: int) -> int | None:
        """The nearest earlier sentence that could say who "he" or "she" is."""
        earlier = self._before(index) if self._is_cased else None
        while earlier is not None and index - earlier < _MOST_SKIPPED:
            language, sentence = self.passage.language_of(earlier), self.passage.sentences[earlier]
            if cues_of(language).may_name_someone(sentence):
                return earlier
            earlier = self._before(earlier)
        return None

    def _introduction(self, index: int) -> int | None:
        found = self._introductions.get(index)
        if found is None or found not in self._candidates:
            return None
        return None if self.is_furniture(found) or self.is_filler(found) else found

    def needs(self, index: int) -> int | None:
        """The earlier sentence without which this one makes no sense."""
        verdict = self._verdict(index)
        if self.passage.query is None:
            return self._before(index) if verdict.leans else self._introduction(index)
        # A question says what its answer is about, so only the plainest case counts, and of
        # several sentences that start with "It", only the one at their head is needed.
        if verdict.opens_with in PERSONS and (named := self._naming(index)) is not None:
            return named
        head = index
        while self._verdict(head).opens_with and index - head < _MOST_SKIPPED:
            if (earlier := self._before(head)) is None:
                break
            head = earlier
        return None if head == index else head

    def with_context(self, index: int, taken: Container[int] = ()) -> list[int]:
        """A sentence after those that it needs and are not taken; or none, if it must stay out."""
        if self.is_furniture(index):
            return []
        unit = [index]
        while (needed := self.needs(unit[0])) is not None and needed not in taken:
            if len(unit) > _MOST_CONTEXT:
                return []
            unit.insert(0, needed)
        return unit

    def lacks_context(self, index: int, taken: Container[int]) -> bool:
        needed = self.needs(index)
        return needed is not None and needed not in taken
