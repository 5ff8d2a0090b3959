"""Sentences that call someone by a surname alone, and the ones that say who that is."""

import numpy as np

from extsum.text.ngrams import Ngrams


def introductions(ngrams: Ngrams) -> dict[int, int]:
    """From "Ames said no." or "..., Ames said." to the sentence with "Mayor Ruth Ames".

    Capitals are the only sign of a name, so text without them has none. Arrays are (W,).
    """
    capital, kinds = ngrams.is_capitalised, ngrams.groups.kinds[::2]
    is_name = np.bincount(kinds, ~capital).take(kinds) == 0  # it never has a small letter
    follows_name = np.zeros_like(is_name)
    follows_name[1:] = is_name[:-1] & (ngrams.codes.take(ngrams.ends[:-1]) == ord(" "))
    follows_name[1:] &= ngrams.starts[1:] - ngrams.ends[:-1] == 1
    first = ngrams.groups.first.take(kinds) >> 1  # where each word is first used
    places, ends = np.arange(len(kinds)), ngrams.offsets.take(ngrams.owners + 1)
    is_subject = (places == ngrams.offsets.take(ngrams.owners)) | (places == ends - 2)
    is_subject[1:] |= ngrams.codes.take(ngrams.ends[:-1]) == ord(",")
    is_alone = ~follows_name & ~np.append((follows_name & is_name)[1:], False)
    found = np.flatnonzero(is_name & is_subject & is_alone & follows_name.take(first))
    pairs = zip(ngrams.owners[found].tolist(), ngrams.owners[first[found]].tolist(), strict=True)
    return {sentence: earlier for sentence, earlier in pairs if earlier < sentence}
