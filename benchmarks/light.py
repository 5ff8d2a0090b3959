"""The ready model beside sumy, from raw text to summaries.

`make bench` runs this with OMP_NUM_THREADS=1.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

from rank_bm25 import BM25Okapi

from benchmarks import sumy_side
from benchmarks.texts import DEFAULT_CORPUS, raw_texts
from extsum import Summarizer
from extsum.common.errors import plain_errors
from extsum.metrics.tables import aligned
from extsum.text.sentences import split


def seconds(work, rounds):
    times = []
    for _ in range(rounds):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return median(times)


def row(name, ours, theirs, rounds):
    times = {method: seconds(work, rounds) for method, work in theirs.items()}
    own, fastest = seconds(ours, rounds), min(times, key=times.get)
    return [name, 1000 * own, 1000 * times[fastest], fastest, f"{times[fastest] / own:.2f}x"]


def rows(folder, name, texts, methods, rounds):
    model = Summarizer.load()
    theirs = {m: lambda f=sumy_side.summarizer(m): list(map(f, texts)) for m in methods}  # noqa: B008
    yield row(f"{name}: API", partial(model.summarize_many, texts), theirs, rounds)

    paths = [folder / f"{number}.txt" for number in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text, encoding="utf-8")
    env = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}

    def command(*words):
        return partial(subprocess.run, words, cwd=folder, env=env, check=True, capture_output=True)

    ours = command(Path(sys.executable).with_name("extsum"), "summarize", *paths)
    theirs = {m: command(sys.executable, "-m", "benchmarks.sumy_side", m, *paths) for m in methods}
    yield row(f"{name}: command", ours, theirs, min(rounds, 5))


def passages_row(texts):
    """BM25 is given the sentences, and only scores them. We also split and select."""
    model, query = Summarizer.load(), " ".join(texts[7].split()[40:48])
    passages = [" ".join(text.split()[:200]) for text in texts[:20]]
    sentences = [sentence for text in passages for sentence in split(text, "en").sentences]
    words = re.compile(r"\w+").findall

    def bm25():
        BM25Okapi([words(text.lower()) for text in sentences]).get_scores(words(query.lower()))

    ours = partial(model.summarize_together, passages, query=query, words=200)
    return row("A question, 20 passages", ours, {"rank-bm25": bm25}, 201)


def main(folder):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", default=DEFAULT_CORPUS, help="as data.corpus")
    texts = raw_texts(parser.parse_args().corpus, 1000)
    short = sorted(texts, key=len)[len(texts) // 10]
    long = " ".join(" ".join(texts).split()[:100_000])
    table = [["", "our ms", "their ms", "their fastest", "speed"]]
    table += rows(folder, f"One text of {len(short.split())} words", [short], sumy_side.METHODS, 51)
    table += rows(folder, "1,000 documents", texts, sumy_side.METHODS, 3)
    # Its other methods take quadratic time, and minutes here.
    table += rows(folder, "100,000 words", [long], ["luhn"], 3)
    print(aligned([*table, passages_row(texts)]))


if __name__ == "__main__":
    with plain_errors(), tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
