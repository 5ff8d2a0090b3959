"""`make bench`: ours beside sumy, beside inference engines, and beside stock transformers."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from itertools import cycle, islice, product
from pathlib import Path

import numpy as np

from benchmarks.stock import WAYS
from benchmarks.texts import DEFAULT_CORPUS, raw_texts
from extsum.common.errors import plain_errors
from extsum.metrics.tables import aligned
from extsum.networks.hardware import choose
from extsum.scoring.hub import quiet_transformers

WORK = ["light", "engines", "train", "summarize"]
# The hub id, then layers and width for when the weights are random.
ENCODERS = {
    "bert-base": ("google-bert/bert-base-uncased", 12, 768),
    "MiniLM-L6": ("sentence-transformers/all-MiniLM-L6-v2", 6, 384),
}
POOLINGS = {
    "cls": {"markers": True, "segments": True, "pooling": "cls", "max_tokens": 512},
    "mean": {},  # the default method, on whole documents
}
DROPOUT = {"dropout": 0.1, "attention_dropout": 0.1}  # as in the baselines' own configuration


def random_encoder(folder, layers, width, texts):
    """An encoder and a tokenizer made on the spot, for a machine with no way to the hub."""
    transformers = quiet_transformers()
    tokenizer = transformers.BertTokenizer().train_new_from_iterator(
        texts, 30_522, show_progress=False
    )
    tokenizer.save_pretrained(folder)
    shape = {"num_hidden_layers": layers, "hidden_size": width, "intermediate_size": 4 * width}
    transformers.BertModel(transformers.BertConfig(**shape)).save_pretrained(folder)
    return str(folder)


def in_own_process(job):
    command = [sys.executable, "-m", "benchmarks.worker"]
    done = subprocess.run(
        command, input=json.dumps(job), stdout=subprocess.PIPE, text=True, check=True
    )
    return json.loads(done.stdout.splitlines()[-1])


def table(results, rate):
    rows = [["", "tokens/s", "x reference", "x stock", "of matmul", "peak GB", "score error"]]
    reference = results["reference"]
    stock = max(results[way]["speed"] for way in WAYS if way != "reference")
    for name, own in results.items():
        error = own["scores"] and np.abs(np.subtract(own["scores"], reference["scores"])).max()
        ratios = own["speed"] / reference["speed"], own["speed"] / stock
        cells = f"{own['rate'] / rate:.0%}", own["memory"] / 1e9, f"{error:.4f}" if error else ""
        rows.append([name, round(own["speed"]), *ratios, *cells])
    return aligned(rows)


def beside_transformers(work, options, folder):
    """Every side reads the same tokens, so ours has no shortlist here."""
    texts = raw_texts(options.corpus, 2000)
    on_cpu = choose(options.device, "auto").device.type == "cpu"
    # A GPU takes many steps to warm up, and one step there is too short to time.
    batch, steps = (8, 1) if on_cpu else (32, 20)
    base = {"device": options.device, "way": "ours", "rounds": options.rounds, "batch": batch}
    limit = in_own_process(base | {"work": "matmul"})
    print(f"\n{limit['precision']} products run at {limit['rate'] / 1e9:,.0f} GFLOP/s")
    sides = {way: {"way": way} for way in WAYS} | {"ours": {}}
    if work == "train":
        sides["ours, with dropout"] = {"model": DROPOUT}

    for encoder, pooling in product(options.encoder, options.pooling):
        source, layers, width = ENCODERS[encoder]
        if options.random_weights:
            source = random_encoder(folder / encoder, layers, width, texts)
        count = batch // (1 if pooling == "cls" else 2)  # a whole document is about two windows
        if work == "summarize":
            count *= 2 if on_cpu and encoder == "bert-base" else 8
        given = list(islice(cycle(texts), count * steps * (options.rounds + 1)))
        job = base | {"work": work, "steps": steps, "texts": given}
        model = POOLINGS[pooling] | {"encoder": source, "shortlist": None}
        results = {
            side: in_own_process(job | own | {"model": model | own.get("model", {})})
            for side, own in sides.items()
        }
        print(
            f"\n{work}, {encoder}, {pooling} pooling\n{table(results, limit['rate'])}", flush=True
        )


def main(folder):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", default=DEFAULT_CORPUS, help="as data.corpus")
    parser.add_argument("--work", nargs="+", default=WORK, choices=WORK)
    parser.add_argument("--model", default="models/best", help="for engines")
    parser.add_argument("--device", default="auto", choices=["auto", "cpu", "cuda"])
    parser.add_argument("--encoder", nargs="+", default=list(ENCODERS), choices=ENCODERS)
    parser.add_argument("--pooling", nargs="+", default=list(POOLINGS), choices=POOLINGS)
    parser.add_argument("--rounds", type=int, default=3, help="timed rounds, after one to warm up")
    parser.add_argument("--random-weights", action="store_true", help="download nothing")
    options = parser.parse_args()
    for work in options.work:
        if work in ("train", "summarize"):
            beside_transformers(work, options, folder)
        elif work == "engines" and (options.random_weights or not Path(options.model).exists()):
            print("\nengines is left out: it needs the hub and a model, as `make repro` leaves it")
        else:
            more = [f"--model={options.model}"] * (work == "engines")
            command = [sys.executable, "-m", f"benchmarks.{work}", f"--corpus={options.corpus}"]
            threads = {"OMP_NUM_THREADS": "1"} if work == "light" else {}
            subprocess.run([*command, *more], check=True, env=os.environ | threads)


if __name__ == "__main__":
    with plain_errors(), tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
