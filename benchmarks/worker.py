"""One side of one row of the benchmark, in a process of its own. JSON in, JSON out."""

import json
import resource
import sys
import time
from statistics import median
from types import SimpleNamespace

import numpy as np
import torch

from benchmarks.stock import WAYS, Stock
from extsum.networks.engine import TorchEngine
from extsum.networks.hardware import choose, keep_freed_memory
from extsum.networks.heads import Head
from extsum.networks.network import EncoderModel
from extsum.scoring.encoded import EncoderScorer
from extsum.scoring.hub import quiet_transformers
from extsum.scoring.params import ModelParams
from extsum.scoring.passage import Passage
from extsum.scoring.saved import Setup
from extsum.scoring.windows import lay_out
from extsum.selection.policy import Policy
from extsum.summarizer.api import Summarizer
from extsum.text.sentences import split
from pipeline.stage.processes import ProcessGroup
from pipeline.stage.source import fetch_tokenizer
from pipeline.training.lessons import EncoderTeacher
from pipeline.training.optimizer import Optimizer
from pipeline.training.params import TrainParams
from pipeline.training.pretrained import pretrained_encoder
from pipeline.training.stepper import Stepper

POLICY = Policy("sentences", 3, block_trigrams=True)


def seconds(work, device):
    began = time.perf_counter()
    result = work()
    if device.type == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter() - began, result


def matmul_rate(hardware):
    """FLOP/s of the quickest of several large products."""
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
    model = EncoderModel(pretrained_encoder(params, None), params, tokenizer, setup)
    model.head = head
    model.to(hardware.device)
    if job["work"] == "train":
        optimizer = Optimizer(model, TrainParams(), hardware)
        optimizer.set_rate(0.1, 1)
        teacher = EncoderTeacher(model, hardware, None, recompute=False)
        stepper = Stepper(model, teacher, optimizer, hardware, ProcessGroup.alone())
        return lambda examples: stepper.step(stepper.prepare(examples, [0]))
    summarizer = Summarizer(
        EncoderScorer(model.layout, TorchEngine(model, hardware)), POLICY, setup
    )

    def summarize(texts):
        summaries = summarizer.summarize_many(texts)
        return [s.score for one in summaries for s in one.all_sentences if s.score is not None]

    return summarize


def example(tokens):
    """A prepared document. Its text and the labels' values do not change the work."""
    count = len(tokens.lengths)
    passage = Passage([""] * count, np.ones(count, bool), "en", tokens=tokens)
    labels = (np.arange(count) < 3).astype(np.float32)
    return SimpleNamespace(
        passage=passage, selectable=passage.selectable, labels=labels, size=len(tokens.ids)
    )


def measure(job):
    keep_freed_memory()  # as our own programs do, so every side gets it
    hardware = choose(job["device"], "auto")
    if job["work"] == "matmul":
        return {"rate": matmul_rate(hardware), "precision": hardware.precision}
    params = ModelParams(**job["model"])
    tokenizer, _ = fetch_tokenizer(params.encoder, None)
    config = quiet_transformers().AutoConfig.from_pretrained(params.encoder)
    torch.manual_seed(0)
    head = Head(config.hidden_size, params.head)
    texts, way = job["texts"], WAYS.get(job["way"])
    encoded = tokenizer.encode([split(text, "en").sentences for text in texts])
    documents = [lay_out(tokens, params, tokenizer) for tokens in encoded]
    order, items = list(range(len(texts))), texts
    if job["work"] == "train":
        items = list(map(example, encoded))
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
        steps = [[items[i] for i in step] for step in np.array_split(round, job["steps"])]
        took, (*_, result) = seconds(lambda steps=steps: list(map(work, steps)), hardware.device)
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
