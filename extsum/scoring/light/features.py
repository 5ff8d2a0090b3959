"""What the light model is told of each word and sentence. Nothing here depends on the language.

Shapes are for W words, K distinct n-grams and the S sentences that have a word. Stored models were
fitted to these features, so none may change.
"""

from dataclasses import dataclass, fields

import numpy as np

from extsum.scoring.light.query import query_features
from extsum.text.ngrams import Ngrams
from extsum.text.vocabulary import Vocabulary

WORD_FEATURES, SENTENCE_FEATURES = 15, 11
_PLAIN_RARITY = 0.2  # a word of every fourth document or more

# What follows a word. Curly and straight quotes are alike, since corpora differ only in style.
_PUNCTUATION = (".。!।", ",、;،", "?؟", ":", "\"'`“”‘’„«»「」", "([", ")]", "-–—/")
PUNCTUATION_KINDS = len(_PUNCTUATION) + 1
_KINDS = np.zeros(0x3100, np.uint8)
for _kind, _marks in enumerate(_PUNCTUATION, 1):
    _KINDS[list(map(ord, _marks))] = _kind


@dataclass
class LightInputs:
    rows: np.ndarray  # (W,) in the vocabulary
    punctuation: np.ndarray  # (W,)
    words: np.ndarray  # (W, WORD_FEATURES)
    sentences: np.ndarray  # (S, SENTENCE_FEATURES)
    lengths: np.ndarray  # (S,) words in each sentence
    sizes: np.ndarray  # (documents,) sentences in each
    query_words: np.ndarray | None = None  # (W, QUERY_WORD_FEATURES)
    query_sentences: np.ndarray | None = None  # (S, QUERY_SENTENCE_FEATURES)
    query_rows: np.ndarray | None = None  # (documents * QUERY_ROWS,)

    @classmethod
    def joined(cls, parts: list["LightInputs"]) -> "LightInputs":
        """Documents end to end. All have a query, or none."""
        columns = ([getattr(part, field.name) for part in parts] for field in fields(cls))
        return cls(*(np.concatenate(column) for column in columns if column[0] is not None))


def _standardised(values: np.ndarray) -> np.ndarray:
    """Each row against its own mean and spread."""
    centred = values - values.sum(1, keepdims=True) / values.shape[1]
    return centred / np.sqrt((centred * centred).sum(1, keepdims=True) / values.shape[1] + 1e-4)


def light_inputs(
    ngrams: Ngrams, vocabulary: Vocabulary, query: str | None = None, known: bool = True
) -> LightInputs:
    """For a document with at least one word. Without `known`, it is read as a foreign language."""
    groups, count = ngrams.groups, len(ngrams.stems)
    lengths = ngrams.lengths[ngrams.lengths > 0]
    firsts = lengths.cumsum() - lengths  # (S,) each sentence's first word
    rows = vocabulary.rows(ngrams.stems)
    if not known:
        rows[:] = len(vocabulary.slots) - 1
    rarity = vocabulary.rarity.take(rows)

    kinds, earlier = groups.kinds, groups.earlier.astype(np.float32)  # (2W,)
    uses = np.log(groups.sizes, dtype=np.float32)  # (K,)
    uses[kinds[-1]] = 0  # the last n-gram is always a gap
    earlier[2 * (firsts + lengths) - 1] = 0
    word_kinds, pair_uses = kinds[::2], uses.take(kinds[1::2])
    word_uses, first = uses.take(word_kinds), groups.first.take(word_kinds).astype(np.float32)
    place = (np.arange(count) - firsts.repeat(lengths)).astype(np.float32)  # in its sentence
    letters = np.where(ngrams.is_unspaced, 5, np.minimum(ngrams.ends - ngrams.starts, 12))

    words = np.empty((WORD_FEATURES, count), np.float32)
    words[0] = word_uses
    words[1] = word_uses / (word_uses.max() + 1)
    words[2] = pair_uses
    words[3] = np.concatenate([pair_uses[-1:], pair_uses[:-1]])  # the pair that the word ends
    words[4] = earlier[::2] == 0
    words[5] = np.log(earlier[::2] + 1)
    words[6] = np.log(earlier[1::2] + 1)
    words[7] = np.log(first + 2) / 3 - 2
    words[8] = first / count
    words[9] = (groups.last.take(word_kinds) - first) / count  # how far it spreads
    words[10] = np.log(place + 1) / 2 - 1
    words[11] = letters / 4 - 1
    words[12] = ngrams.is_number
    words[13] = 2 * rarity - 1
    words[14] = word_uses * rarity

    # Sums over each sentence: how much it shares with the rest, and brings up first.
    idf = np.log(np.float32(len(lengths) + 1)) - word_uses
    weight = np.maximum(idf, 0) * (rarity + 0.1)
    parts = [weight * weight, weight * weight * (np.exp(word_uses) - 1), words[14] * words[4]]
    sums = np.add.reduceat(np.array([*parts, pair_uses * rarity]), firsts, axis=1)
    sums[1:] /= np.sqrt(sums[0] + 1)

    size = len(lengths)
    position = np.arange(size, dtype=np.float32)
    sentences = np.empty((SENTENCE_FEATURES, size), np.float32)
    sentences[0] = 2 * position / size - 1
    sentences[1] = 1 / (position + 1)
    sentences[2] = np.log(position + 1) / 2 - 1
    sentences[3] = 1 / (size - position)
    sentences[4] = np.log(lengths) - 3
    sentences[5] = np.log(min(count, 20_000)) - 7  # few training documents are longer
    sentences[6] = rarity.sum() / count
    sentences[7:] = _standardised(sums)

    # Some corpora put a space before each mark, and some transcripts a # around a speaker's name.
    following = ngrams.codes.take(ngrams.ends)
    after = ngrams.ends + ((following == ord(" ")) | (following == ord("#")))
    punctuation = _KINDS.take(ngrams.codes.take(after), mode="clip")
    inputs = LightInputs(rows, punctuation, words.T, sentences.T, lengths, np.array([size]))
    if query is not None:
        # Many questions share one document, whose rare words would give their answers away.
        rows[rarity > _PLAIN_RARITY] = len(vocabulary.slots) - 1
        asked = query_features(ngrams, Ngrams([query]), vocabulary, rarity, known)
        inputs.query_words, inputs.query_sentences, inputs.query_rows = asked
    return inputs
