"""Choosing how a saved model is run."""

from typing import get_args

from extsum.common.errors import UserError
from extsum.common.extras import needing
from extsum.scoring.params import ScoringPrecision
from extsum.scoring.passage import Scorer
from extsum.scoring.saved import SavedModel


def load_scorer(saved: SavedModel, device: str, precision: str) -> Scorer:
    if device not in ("auto", "cpu", "cuda"):
        raise UserError(f"the device must be auto, cpu or cuda, not {device!r}")
    if precision not in get_args(ScoringPrecision):
        raise UserError(f"the precision must be auto, bf16, fp16, fp32 or int8, not {precision!r}")
    if saved.is_light and (light := saved.light()):
        return light  # so small that it always runs on the CPU, in fp32
    from extsum.scoring.encoded import EncoderScorer

    with needing("train", "an encoder model"):
        from extsum.networks.engine import TorchEngine
        from extsum.networks.hardware import choose
        from extsum.networks.saved import load_encoder_model

        model = load_encoder_model(saved)
    return EncoderScorer(model.layout, TorchEngine(model, choose(device, precision)))
