"""Lead and LexRank at the model's own length, on the test split of the project in this folder.

Run `python -m benchmarks.baselines` after the test stage. For each document, a baseline takes its
best sentences up to the count of the model's summary, or up to the nearest count of words.
"""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from types import SimpleNamespace

import numpy as np
from sumy.models.dom import ObjectDocumentModel, Paragraph, Sentence
from sumy.nlp.stemmers import Stemmer
from sumy.summarizers.lex_rank import LexRankSummarizer
from sumy.utils import get_stop_words

from extsum.common.disk import read_json
from extsum.common.errors import UserError, plain_errors
from extsum.metrics.intervals import interval, mean
from extsum.metrics.rouge import F1, from_line, rouge
from extsum.metrics.tables import aligned
from extsum.scoring.passage import Passage
from extsum.selection.select import ranking
from extsum.text.ngrams import Ngrams
from extsum.text.words import count_words, words
from pipeline.evaluation.figures import SCORE_HEADER, score_cells
from pipeline.stage.prepared import read_split
from pipeline.stage.stage import PREPARED, RESULTS, SETUP_FILE


def lexrank(sentences: list[str], language: str) -> np.ndarray:
    """sumy's rating of each sentence, with its own stop words and stemmer."""
    try:
        summarizer = LexRankSummarizer(Stemmer(language))
        summarizer.stop_words = get_stop_words(language)
    except LookupError:
        raise UserError(
            f"data.language: sumy has no stemmer or stop words for {language}"
        ) from None
    tokenizer = SimpleNamespace(to_words=words)
    document = ObjectDocumentModel([Paragraph([Sentence(s, tokenizer) for s in sentences])])
    ratings = np.zeros(len(sentences))

    def record(rated: list) -> list:
        for info in rated:
            ratings[info.order] = info.rating
        return rated

    summarizer(document, record)
    return np.nan_to_num(ratings)  # sumy divides by zero where no sentences are alike


def centrality(sentences: list[str]) -> np.ndarray:
    """LexRank's degree with no threshold: a sentence's summed tf-idf cosine with the others."""
    ngrams = Ngrams(sentences)
    counts = np.zeros((len(sentences), len(ngrams.groups.sizes)), np.float32)
    np.add.at(counts, (ngrams.owners, ngrams.groups.kinds[::2]), 1)
    vectors = counts * np.log(len(sentences) / np.maximum((counts > 0).sum(0), 1))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9
    return vectors @ vectors.sum(0) - (vectors**2).sum(1)


def _ranking(sentences: list[str], ratings: np.ndarray) -> list[int]:
    return ranking(Passage.of(sentences, "en"), ratings)


def nearest(sentences: list[str], ratings: np.ndarray, budget: int) -> list[str]:
    """The best sentences, as many as come nearest to this many words."""
    order = _ranking(sentences, ratings)
    totals = np.cumsum([0, *(count_words(sentences[index]) for index in order)])
    return [sentences[index] for index in sorted(order[: max(1, np.abs(totals - budget).argmin())])]


def summaries(sentences: list[str], model: list[str], language: str) -> dict[str, list[str]]:
    found = {"model": model}
    ratings = {"lead": -np.arange(len(sentences)), "LexRank": lexrank(sentences, language)}
    for name, own in ratings.items():
        found[f"{name}, equal words"] = nearest(sentences, own, sum(map(count_words, model)))
        best = sorted(_ranking(sentences, own)[: len(model)])
        found[f"{name}, equal sentences"] = [sentences[index] for index in best]
    return found


def main() -> None:
    examples = read_split(PREPARED, "test")
    language = read_json(PREPARED / SETUP_FILE)["language"]
    with (RESULTS / "test" / "test.candidate").open(encoding="utf-8") as lines:
        candidates = list(map(from_line, lines))
    with ProcessPoolExecutor() as pool:
        texts = (example.sentences for example in examples)
        found = list(pool.map(partial(summaries, language=language), texts, candidates))
    sets = [example.test_set for example in examples]
    rows = [SCORE_HEADER]
    for name in found[0]:
        pairs = zip(found, examples, strict=True)
        f1 = np.array([rouge(own[name], e.references, language)[:, F1] for own, e in pairs])
        lengths = np.array([sum(map(count_words, own[name])) for own in found])
        cells = score_cells(mean(f1, sets), interval(f1, sets))
        rows.append([name, *cells, round(float(mean(lengths, sets)))])
    print(aligned(rows))


if __name__ == "__main__":
    with plain_errors():
        main()
