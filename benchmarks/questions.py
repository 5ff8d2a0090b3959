"""How often an answer, or a marked sentence, survives in a share of a document's words.

    python -m benchmarks.questions data/xquad-en/test.parquet:0.1 data/hotpotqa/test.parquet:0.2

Each argument is FILE:SHARE[:LANGUAGE], a table with the columns article, query and answer, and
perhaps relevant, the numbers of the sentences that people marked.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from rank_bm25 import BM25Okapi

from extsum import Summarizer
from extsum.common.errors import plain_errors
from extsum.metrics.tables import aligned
from extsum.text.sentences import split
from extsum.text.words import count_words, stemmer


def within(sentences, ratings, budget):
    """The best that fit, or else the best one."""
    order, chosen = np.argsort(-np.asarray(ratings), kind="stable").tolist(), []
    for index in order:
        if (size := count_words(sentences[index])) <= budget:
            chosen.append(index)
            budget -= size
    return chosen or order[:1]


def systems(model, language, cross_encoder):
    stems = stemmer(language).tokenize

    def bm25(text, query, budget):
        sentences = split(text, language).sentences
        ratings = BM25Okapi(list(map(stems, sentences))).get_scores(stems(query))
        return within(sentences, ratings, budget)

    def ours(text, query, budget):
        found = model.summarize(text, query=query, words=budget, language=language)
        return [index for index, sentence in enumerate(found.all_sentences) if sentence.chosen]

    def stock(text, query, budget):
        sentences = split(text, language).sentences
        return within(sentences, cross_encoder(query, sentences), budget)

    return {"BM25": bm25, "model": ours} | ({"cross-encoder": stock} if cross_encoder else {})


def stock_cross_encoder(name):
    """It reads every sentence, in bf16 and in batches of like lengths."""
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(name)
    network = AutoModelForSequenceClassification.from_pretrained(name, dtype=torch.bfloat16)

    @torch.inference_mode()
    def ratings(query, sentences):
        found = np.zeros(len(sentences))
        order = np.argsort(list(map(len, sentences)))
        for batch in np.array_split(order, -(-len(order) // 16)):
            pairs = [(query, sentences[index]) for index in batch]
            inputs = tokenizer(pairs, padding=True, truncation=True, return_tensors="pt")
            found[batch] = network(**inputs).logits[:, 0].float()
        return found

    return ratings


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+")
    parser.add_argument("--model", help="a model's folder; the ready model if left out")
    parser.add_argument("--cross-encoder", help="a hub id, to run on every sentence beside it")
    options = parser.parse_args()
    model = Summarizer.load(options.model)
    cross_encoder = options.cross_encoder and stock_cross_encoder(options.cross_encoder)
    rows = [["", "", "answers kept", "marks kept", "ms a question"]]
    for corpus in options.corpora:
        path, share, language = [*corpus.split(":"), "en"][:3]
        table = pd.read_parquet(path)
        for name, system in systems(model, language, cross_encoder).items():
            answers, marks, seconds = [], [], 0
            for row in table.itertuples():
                text = row.article if isinstance(row.article, str) else list(row.article)
                sentences = split(text, language).sentences
                budget = round(float(share) * sum(map(count_words, sentences)))
                began = time.perf_counter()
                chosen = sorted(system(text, row.query, budget))
                seconds += time.perf_counter() - began
                answers.append(row.answer in " ".join(sentences[index] for index in chosen))
                marks += [np.isin(row.relevant, chosen).mean()] if "relevant" in table else []
            kept = [100 * np.mean(values) if values else "" for values in (answers, marks)]
            rows.append([Path(path).parent.name, name, *kept, 1000 * seconds / len(table)])
    print(aligned(rows))


if __name__ == "__main__":
    with plain_errors():
        main()
