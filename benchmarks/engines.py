"""An encoder model, from raw text to summaries, beside other engines' bare int8 encoder."""

import argparse
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks import rivals
from benchmarks.texts import DEFAULT_CORPUS, raw_texts
from extsum import Summarizer
from extsum.common.chunks import by_budget
from extsum.common.cores import allowed_threads
from extsum.common.errors import plain_errors
from extsum.metrics.tables import aligned
from extsum.scoring.encoded import EncoderScorer
from extsum.scoring.passage import Passage
from extsum.text.sentences import split

_ROUND_CHARACTERS = 250_000


def without_shortlist(model):
    """The same work as a model that was trained with none."""
    layout = model.scorer.layout
    whole = replace(layout, params=layout.params.model_copy(update={"shortlist": None}))
    return Summarizer(EncoderScorer(whole, model.scorer.engine), model.policy, model.setup)


def windows_of(texts, layout):
    documents = layout([Passage.of(split(text, "en").sentences, "en") for text in texts])
    return [w for d in documents for w in np.split(d.ids, np.cumsum(d.windows[:-1], dtype=int))]


def main(folder):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", default=DEFAULT_CORPUS, help="as data.corpus")
    parser.add_argument("--model", default="models/best", help="as `make repro` leaves it")
    parser.add_argument("--rounds", type=int, default=5, help="timed rounds, after one to warm up")
    options = parser.parse_args()
    model, threads = Summarizer.load(options.model, "cpu"), allowed_threads()
    whole = without_shortlist(model)
    layout, chunks = (
        whole.scorer.layout,
        by_budget(raw_texts(options.corpus, 1000), len, _ROUND_CHARACTERS),
    )
    rounds = [next(chunks) for _ in range(options.rounds + 1)]

    path = folder / "stock.onnx"
    config = rivals.export(layout.params.encoder, path)
    others = rivals.onnx_runtime(path, config, threads)
    others |= rivals.openvino(path, windows_of(rounds[0], layout)[:16], threads)
    ours = {"ours": model.summarize_many, "ours, no shortlist": whole.summarize_many}
    speeds = defaultdict(list)
    for texts in rounds:  # the sides take turns, so that a busy moment costs them alike
        windows = windows_of(texts, layout)
        for name, side in (others | ours).items():
            began = time.perf_counter()
            side(texts if name in ours else windows)
            speeds[name].append(sum(map(len, windows)) / (time.perf_counter() - began))
    found = {name: median(own[1:]) for name, own in speeds.items()}
    best = max(map(found.get, others))
    print(f"{threads} threads; ours runs in {model.scorer.engine.precision}")
    rows = [[name, round(speed), speed / best] for name, speed in found.items()]
    print(aligned([["", "tokens/s", "x the faster engine"], *rows]))


if __name__ == "__main__":
    with plain_errors(), tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
