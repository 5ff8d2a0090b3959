"""The model that training starts from."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from extsum.common.disk import read_json
from extsum.common.errors import note
from extsum.networks.hardware import choose
from extsum.networks.light import LightModel
from extsum.networks.network import EncoderModel
from extsum.networks.saved import load_encoder_model
from extsum.networks.trainable import Trainable
from extsum.scoring.light.scorer import LightScorer
from extsum.scoring.params import ModelParams
from extsum.scoring.saved import READY, SavedModel, Setup
from extsum.scoring.tokenizer import load_tokenizer
from pipeline.stage.prepared import Example
from pipeline.stage.processes import ProcessGroup
from pipeline.stage.source import NEW_LIGHT, earlier_model
from pipeline.stage.stage import PREPARED, SETUP_FILE
from pipeline.stage.word_counts import count_words_of, extended
from pipeline.training.lessons import LightTeacher
from pipeline.training.optimizer import Optimizer, rate_factor
from pipeline.training.params import TrainParams
from pipeline.training.plan import Plan
from pipeline.training.pretrained import pretrained_encoder, scratch_encoder
from pipeline.training.stepper import Stepper

_MOST_WORDS = 20_000  # in a new vocabulary
_SHORTLIST_BATCH, _FEWEST_STEPS = 12_000, 60  # in its one epoch
_SHORTLIST_DOCUMENTS = 30_000  # so that it takes a minute or so, and need not be resumable


@contextmanager
def one_thread() -> Iterator[None]:
    """A light model's products are so small that more threads only wait for one another."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def _light_model(
    start: LightScorer | None, training: list[Example], params: ModelParams, setup: Setup
) -> LightModel:
    if start is None:
        return LightModel(count_words_of(training, _MOST_WORDS), params, setup)
    vocabulary, rows = extended(start.vocabulary, training, _MOST_WORDS)
    embeddings = {"encoder.embeddings": start.weights["encoder.embeddings"][rows]}
    return LightModel.of(LightScorer({**start.weights, **embeddings}, vocabulary), params, setup)


def new_model(params: ModelParams, training: list[Example]) -> Trainable:
    """An encoder model that wants a shortlist still needs `fit_shortlist`."""
    setup, earlier = Setup(**read_json(PREPARED / SETUP_FILE)), earlier_model(params.encoder)
    if params.encoder == NEW_LIGHT or (earlier and earlier.is_light):
        return _light_model(earlier.light() if earlier else None, training, params, setup)
    if earlier and params.pretrained:
        model = load_encoder_model(earlier, params)
        model.setup = setup
        return model
    tokenizer = load_tokenizer(PREPARED / SETUP_FILE.parent)
    if params.pretrained:
        encoder = pretrained_encoder(params, setup.encoder_commit)
    else:
        encoder = scratch_encoder(params, tokenizer.size)
    return EncoderModel(encoder, params, tokenizer, setup)


def fit_shortlist(model: EncoderModel, training: list[Example], seed: int) -> LightScorer:
    """Tune the earlier model's light model, or else the ready one, to this corpus."""
    drawn = np.random.default_rng(seed).permutation(len(training))[:_SHORTLIST_DOCUMENTS]
    training = [example for i in drawn if (example := training[i]).has_words]
    start = model.light or SavedModel(READY).light()
    light = _light_model(start, training, model.params, model.setup)
    tokens = min(_SHORTLIST_BATCH, sum(example.size for example in training) // _FEWEST_STEPS + 1)
    params = TrainParams(seed=seed, epochs=1, batch_tokens=tokens)
    hardware = choose("cpu", "fp32")
    teacher, optimizer = LightTeacher(light, hardware), Optimizer(light, params, hardware)
    stepper = Stepper(light, teacher, optimizer, hardware, ProcessGroup.alone())
    plan = Plan(list(map(teacher.cost, training)), params, [e.part for e in training])
    note(f"Tuning the light model that shortlists, in {plan.steps:,} steps.")
    with one_thread():
        for step, batch in enumerate(stepper.batches(training, plan, 0) if training else (), 1):
            optimizer.set_rate(rate_factor(params, step, plan.steps, 0), plan.epoch(step))
            stepper.step(batch)
    return light.scorer()
