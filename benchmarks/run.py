"""`make bench`: ours against the reference way and the best stock way, side by side."""

import argparse
import json
import subprocess
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from extsum.scoring.source import quiet_transformers

from benchmarks.worker import DEFAULTS
from extsum.common.errors import plain_errors
from extsum.documents.document import joined
from extsum.metrics.tables import aligned
from extsum.networks.hardware import choose, cpu_has
from pipeline.preparing.sources import open_parts

# The hub id, then layers and width for when the weights are random.
ENCODERS = {
    "bert-base": ("google-bert/bert-base-uncased", 12, 768),
    "MiniLM-L6": ("sentence-transformers/all-MiniLM-L6-v2", 6, 384),
}
POOLINGS = {
    "cls": {"markers": True, "segments": True, "pooling": "cls", "max_tokens": 512},
    "mean": {},  # the default model, which reads whole documents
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


def sides(work, pooling, on_cpu):
    """Each side's name, and how its job differs."""
    found = {way: {"way": way, "allocator": False} for way in ("reference", "stock")}
    if on_cpu and pooling == "cls":
        for way in ("reference", "stock", "stock-eager"):
            found[f"{way} + allocator"] = {"way": way}
    found["ours"] = {}
    if work == "train" and pooling == "cls":
        found["ours, with dropout"] = {"model": DROPOUT}
    if work == "summarize" and on_cpu and cpu_has("avx512_vnni", "avx_vnni"):
        found["ours, int8"] = {"precision": "int8"}
    return found


def table(results, rate):
    rows = [["", "tokens/s", "x reference", "x stock", "of matmul", "peak GB", "score error"]]
    reference, stock = results["reference"], results["stock"]
    for name, own in results.items():
        error = own["scores"] and np.abs(np.subtract(own["scores"], reference["scores"])).max()
        ratios = (own["speed"] / base["speed"] for base in (reference, stock))
        share, memory = f"{own['rate'] / rate:.0%}", own["memory"] / 1e9
        rows.append(
            [
                name,
                round(own["speed"]),
                *ratios,
                share,
                memory,
                "" if error is None else f"{error:.4f}",
            ]
        )
    if "reference + allocator" not in results:
        return aligned(rows)
    tuned = (f"{name} + allocator" for name in ("reference", "stock", "stock-eager"))
    ratios = (f"{results['ours']['speed'] / results[name]['speed']:.2f}x {name}" for name in tuned)
    return f"{aligned(rows)}\nours is {', '.join(ratios)}"


def main(folder):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", default=DEFAULTS["data"].corpus, help="as data.corpus")
    parser.add_argument("--device", default="auto", choices=["auto", "cpu", "cuda"])
    parser.add_argument("--encoder", nargs="+", default=list(ENCODERS), choices=ENCODERS)
    parser.add_argument(
        "--work", nargs="+", default=["train", "summarize"], choices=["train", "summarize"]
    )
    parser.add_argument("--pooling", nargs="+", default=list(POOLINGS), choices=POOLINGS)
    parser.add_argument("--rounds", type=int, default=3, help="timed rounds, after one to warm up")
    parser.add_argument("--random-weights", action="store_true", help="download nothing")
    options = parser.parse_args()

    parts, name = open_parts(DEFAULTS["data"].model_copy(update={"corpus": options.corpus}))
    texts = [text for d in islice(parts[0].corpus, 2000) if (text := joined(d.text).strip())]
    on_cpu = choose(options.device, "auto").device.type == "cpu"
    base = {"device": options.device, "precision": "auto", "way": "ours", "allocator": True}
    base |= {"rounds": options.rounds, "batch": 8 if on_cpu else 32}
    limit = in_own_process(base | {"work": "matmul"})
    print(f"{name}; {limit['precision']} products run at {limit['rate'] / 1e9:,.0f} GFLOP/s")

    for work in options.work:
        for encoder in options.encoder:
            source, layers, width = ENCODERS[encoder]
            if options.random_weights:
                source = random_encoder(folder / encoder, layers, width, texts)
            for pooling in options.pooling:
                # A round of training is one step. Whole documents are about two windows each.
                count = base["batch"] // (1 if pooling == "cls" else 2)
                if work == "summarize":
                    count *= 2 if on_cpu and encoder == "bert-base" else 8
                job = base | {
                    "work": work,
                    "texts": list(islice(cycle(texts), count * (options.rounds + 1))),
                }
                model = POOLINGS[pooling] | {"encoder": source}
                results = {
                    side: in_own_process(job | own | {"model": model | own.get("model", {})})
                    for side, own in sides(work, pooling, on_cpu).items()
                }
                print(
                    f"\n{work}, {encoder}, {pooling} pooling\n{table(results, limit['rate'])}",
                    flush=True,
                )


if __name__ == "__main__":
    with plain_errors(), tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
