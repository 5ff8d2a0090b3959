"""Laying a document out as the windows that the encoder reads."""

import sys
from dataclasses import dataclass

import numpy as np

from extsum.scoring.params import ModelParams
from extsum.scoring.passage import Scores, Tokens
from extsum.scoring.tokenizer import Tokenizer
from extsum.scoring.word_rows import WordRows


@dataclass(frozen=True)
class Windowed:
    ids: np.ndarray  # (tokens,): every window, end to end, special tokens included
    segments: np.ndarray  # (tokens,): 0 or 1
    owners: np.ndarray  # (tokens,): the place in `read` of the sentence each is pooled into, or -1
    windows: list[int]  # their lengths
    read: np.ndarray  # (sentences read,): the index of each sentence that gets a score
    tokens: Tokens  # the whole document, read or not
    cut: int  # tokens of text that the model's caps left unread
    prior: Scores | None = None  # the light model's, if it chose what is read
    word_rows: WordRows | None = None  # for a model that corrects the prior's n-gram logits

    @property
    def pooled(self) -> np.ndarray:
        """(sentences read,) how many tokens each one's vector is the mean of."""
        return np.bincount(self.owners[self.owners >= 0], minlength=len(self.read))


def _eligible(tokens: Tokens, params: ModelParams) -> list[int]:
    present = tokens.lengths > 0
    long_enough = present & (tokens.words >= (params.min_sentence_words or 0))
    # A document of short sentences alone still gets a summary.
    kept = long_enough if long_enough.any() else present
    return np.flatnonzero(kept)[: params.max_sentences].tolist()


def lay_out(
    tokens: Tokens, params: ModelParams, tokenizer: Tokenizer, query: np.ndarray | None = None
) -> Windowed:
    """Windows end between sentences; only a sentence longer than a window runs over several.

    A question opens every window. With markers, one sentence follows it, as in a cross-encoder.
    """
    half = min(params.window, params.max_tokens or params.window) // 2
    asked = np.array([] if query is None else [*query[:half], *tokenizer.suffix], np.int32)
    is_paired = params.markers and query is not None
    wrapping = len(tokenizer.prefix) + len(asked) + len(tokenizer.suffix)
    per_sentence, per_window = (wrapping, 0) if params.markers else (0, wrapping)
    left = (params.max_tokens or sys.maxsize) - per_window
    room = empty = params.window - per_window
    starts = (np.cumsum(tokens.lengths) - tokens.lengths).tolist()
    lengths = np.minimum(tokens.lengths, params.max_sentence_tokens or tokens.lengths).tolist()

    windows: list[list[tuple[int, int, int]]] = [[]]  # of (sentence, first token, size)
    for sentence in _eligible(tokens, params):
        start, end = starts[sentence], starts[sentence] + lengths[sentence]
        while (size := min(end - start, min(left, empty) - per_sentence)) > 0:
            if size + per_sentence > room or (is_paired and windows[-1]):
                windows.append([])
                room, left = empty, left - per_window
                continue
            windows[-1].append((sentence, start, size))
            start, room, left = start + size, room - size - per_sentence, left - size - per_sentence
    return _assemble([window for window in windows if window], asked, tokens, params, tokenizer)


def _assemble(
    windows: list[list[tuple[int, int, int]]],
    asked: np.ndarray,
    tokens: Tokens,
    params: ModelParams,
    tokenizer: Tokenizer,
) -> Windowed:
    prefix, suffix = np.array(tokenizer.prefix, np.int32), np.array(tokenizer.suffix, np.int32)
    places: dict[int, int] = {}
    runs = [(prefix[:0], 0, -1)]  # of (ids, segment, owner)
    sizes, taken = [], 0
    for window in windows:
        first = len(runs)
        for index, (sentence, start, size) in enumerate(window):
            place = places.setdefault(sentence, len(places))
            by_cls, by_mean = (place, -1) if params.pooling == "cls" else (-1, place)
            segment = 1 if len(asked) else place % 2 * params.segments
            if params.markers or index == 0:
                runs += [(prefix, 0 if len(asked) else segment, by_cls), (asked, 0, -1)]
            runs.append((tokens.ids[start : start + size], segment, by_mean))
            if params.markers or index == len(window) - 1:
                runs.append((suffix, segment, -1))
            taken += size
        sizes.append(sum(len(run[0]) for run in runs[first:]))
    ids, segments, owners = zip(*runs, strict=True)
    repeats = [len(run) for run in ids]
    return Windowed(
        ids=np.concatenate(ids),
        segments=np.array(segments, np.int32).repeat(repeats),
        owners=np.array(owners, np.int32).repeat(repeats),
        windows=sizes,
        read=np.fromiter(places, np.int64),
        tokens=tokens,
        cut=len(tokens.ids) - taken,
    )
