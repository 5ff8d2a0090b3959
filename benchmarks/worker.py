"""One side of one row of the benchmark, in a process of its own. JSON in, JSON out."""

import json
import resource
import sys
import time
from pathlib import Path
from statistics import median

import numpy as np
import torch
from extsum.networks.scorer import Scorer
from extsum.scoring.source import Setup, fetch_tokenizer, quiet_transformers

from benchmarks.stock import WAYS, Stock
from extsum.networks.hardware import choose, keep_freed_memory
from extsum.networks.heads import Head
from extsum.networks.network import Model
from extsum.scoring.windows import lay_out
from extsum.selection.select import Policy
from extsum.summarizer.api import Summarizer
from extsum.text.sentences import split
from pipeline.stage.params import load_params
from pipeline.stage.processes import ProcessGroup
from pipeline.training.optimizer import Optimizer
from pipeline.training.pretrained import pretrained_encoder
from pipeline.training.stepper import Stepper

DEFAULTS = load_params(Path(__file__).parent.parent / "params.yaml")
POLICY = Policy("sentences", 3, block_trigrams=True)


def seconds(work, device):
    began = time.perf_counter()
    result = work()
    if device.type == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter() - began, result


def matmul_rate(hardware):
    """FLOP/s of the quickest of several large products."""
    keep_freed_memory()
    rates = []
    for size in (4096, 8192) if hardware.device.type == "cuda" else (512, 1024, 2048):
        a, b = torch.randn(2, size, size).to(hardware.device, hardware.dtype)
        times = [seconds(lambda a=a, b=b: a @ b, hardware.device)[0] for _ in range(40)]
        rates.append(2 * size**3 / median(times))
    return max(rates)


def flops(document, config, trimmed):
    """The arithmetic of one forward pass that is really needed."""
    width, inner, total = config.hidden_size, config.intermediate_size, 0
    for size in document.windows:
        layers = [size] * config.num_hidden_layers
        if trimmed:
            layers[-1] = len(document.read) / len(document.windows)
        for rows in layers:
            total += 6 * size * width**2 + rows * (
                2 * width**2 + 4 * width * inner + 4 * size * width
            )
    return total


def ours(job, params, tokenizer, head, hardware):
    setup = Setup(corpus="", language="en", summary_size=3, encoder_commit=None)
    model = Model(pretrained_encoder(params, None), params, tokenizer, setup)
    model.head = head
    model.to(hardware.device)
    if job["work"] == "train":
        optimizer = Optimizer(model, DEFAULTS["train"], hardware)
        optimizer.set_rate(0.1, 1)
        stepper = Stepper(
            model, optimizer, hardware, ProcessGroup(DEFAULTS["runtime"]), recompute=False
        )
        return lambda examples: stepper.step(stepper.prepare(examples))
    summarizer = Summarizer(Scorer(model, hardware), POLICY)

    def summarize(texts):
        summaries = summarizer.summarize_many(texts)
        return [s.score for one in summaries for s in one.all_sentences if s.score is not None]

    return summarize


def measure(job):
    hardware = choose(job["device"], job["precision"])
    if job["work"] == "matmul":
        return {"rate": matmul_rate(hardware), "precision": hardware.precision}
    if job["allocator"]:
        keep_freed_memory()
    params = DEFAULTS["model"].model_copy(update=job["model"])
    tokenizer, _ = fetch_tokenizer(params.encoder, None)
    config = quiet_transformers().AutoConfig.from_pretrained(params.encoder)
    torch.manual_seed(0)
    head = Head(config.hidden_size, params.head)
    texts, way = job["texts"], WAYS.get(job["way"])
    encoded = tokenizer.encode([split(text, "en").sentences for text in texts])
    documents = [lay_out(tokens, params, tokenizer) for tokens in encoded]
    order, items = list(range(len(texts))), texts
    if job["work"] == "train":
        # The labels' values do not change the work.
        items = [(t, (np.arange(len(t.lengths)) < 3).astype(np.float32)) for t in encoded]
    if way:
        stock = Stock(way, params, tokenizer, head, hardware, job["batch"])
        work = stock.trainer() if job["work"] == "train" else stock.summarizer(POLICY)
        if way.sort and job["work"] == "train":
            order.sort(key=lambda i: -len(documents[i].ids))
    else:
        work = ours(job, params, tokenizer, head, hardware)

    # Each round has documents of its own, and the first only warms up.
    speeds, rates = [], []
    trimmed = not way and params.pooling == "cls"
    for round in np.array_split(order, job["rounds"] + 1):
        took, result = seconds(lambda round=round: work([items[i] for i in round]), hardware.device)
        speeds.append(sum(len(documents[i].ids) for i in round) / took)
        forward = sum(flops(documents[i], config, trimmed) for i in round)
        rates.append(forward * (3 if job["work"] == "train" else 1) / took)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )
    return {
        "speed": median(speeds[1:]),
        "rate": median(rates[1:]),
        "memory": torch.cuda.max_memory_allocated() if hardware.device.type == "cuda" else peak,
        "scores": result if job["work"] == "summarize" else None,
    }


if __name__ == "__main__":
    print(json.dumps(measure(json.load(sys.stdin))))
