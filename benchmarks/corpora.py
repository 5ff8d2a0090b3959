"""A model beside the lead and LexRank at one word budget, on corpora that need no training.

    python -m benchmarks.corpora data/pubmed/test.parquet:227 data/vcsum/test.parquet:154:zh

Each argument is FILE:WORDS[:LANGUAGE]. The model never passes the budget. A baseline takes its
best sentences up to the count of words that is nearest to it, which is kinder.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.baselines import centrality, lexrank, nearest
from extsum import Summarizer
from extsum.common.errors import plain_errors
from extsum.documents.columns import Columns, Wanted
from extsum.documents.reader import Reader
from extsum.metrics.intervals import interval
from extsum.metrics.rouge import F1, rouge
from extsum.metrics.tables import aligned
from extsum.text.sentences import split, split_reference
from extsum.text.words import count_words


def scores(model, path, budget, language, columns, with_sumy):
    """ROUGE-1 of each system for each document, and the model's words."""
    for document in Reader(Path(path), Wanted(columns, training=True)):
        sentences = split(document.text, language).sentences
        ratings = {"lead": -np.arange(len(sentences)), "centrality": centrality(sentences)}
        if with_sumy:
            ratings["LexRank"] = lexrank(sentences, language)
        summaries = {name: nearest(sentences, own, budget) for name, own in ratings.items()}
        summaries["model"] = model.summarize(document.text, words=budget).splitlines()
        references = [split_reference(r, language) for r in document.references]
        row = {n: rouge(s, references, language, ("rouge1",))[0, F1] for n, s in summaries.items()}
        yield row, sum(map(count_words, summaries["model"]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+")
    parser.add_argument("--model", help="a model's folder; the ready model if left out")
    parser.add_argument("--summary-column", default="highlights")
    parser.add_argument("--no-sumy", action="store_true", help="its LexRank is slow on long text")
    options = parser.parse_args()
    model, columns = Summarizer.load(options.model), Columns(summary=options.summary_column)
    rows, gains = [], []
    for corpus in options.corpora:
        path, budget, language = [*corpus.split(":"), "en"][:3]
        found, words = zip(
            *scores(model, path, int(budget), language, columns, not options.no_sumy), strict=True
        )
        names, table = list(found[0]), np.array([list(row.values()) for row in found])
        gain = table[:, -1] - table[:, table[:, :-1].mean(0).argmax()]
        ((low, high),) = interval(gain[:, None], [""] * len(gain))
        gains.append(gain.mean())
        cells = [*table.mean(0).tolist(), round(np.mean(words)), gains[-1]]
        rows.append([Path(path).parent.name, len(gain), *cells, f"{low:+.1f} to {high:+.1f}"])
    print(aligned([["", "documents", *names, "words", "gain", "95% interval"], *rows]))
    print(f"The mean gain over each corpus's best baseline is {np.mean(gains):+.2f}.")


if __name__ == "__main__":
    with plain_errors():
        main()
