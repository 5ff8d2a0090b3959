"""The documents that a benchmark runs on."""

from itertools import cycle, islice

from pipeline.preparing.params import DataParams
from pipeline.preparing.sources import open_parts

DEFAULT_CORPUS = DataParams().corpus


def raw_texts(corpus: str, count: int) -> list[str]:
    """As running text, so that each side has to find the sentences. A small corpus repeats."""
    (part,), _ = open_parts(DataParams(corpus=corpus))
    texts = (d.text if isinstance(d.text, str) else " ".join(d.text) for d in part.corpus)
    return list(islice(cycle(text for text in texts if text.strip()), count))
