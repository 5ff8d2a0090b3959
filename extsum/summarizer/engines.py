"""Choosing how a saved model is run."""

import logging
from importlib.util import find_spec
from typing import TYPE_CHECKING, get_args

from extsum.common.cores import allowed_threads
from extsum.common.errors import UserError
from extsum.common.extras import needing
from extsum.common.gpus import visible_gpus
from extsum.scoring.params import ScoringPrecision
from extsum.scoring.passage import Scorer
from extsum.scoring.saved import SavedModel

if TYPE_CHECKING:
    from extsum.scoring.cache import Cache


def _has_usable_gpu() -> bool:
    if not (visible_gpus() and find_spec("torch")):
        return False
    from extsum.networks.hardware import gpu_fault

    if fault := gpu_fault():
        logging.getLogger("extsum").warning(f"Summarizing on the CPU: {fault}.")
    return not fault


def _in_torch(saved: SavedModel, device: str, precision: str, why: str) -> Scorer:
    with needing("train", why):
        from extsum.networks.engine import TorchEngine
        from extsum.networks.hardware import choose
        from extsum.networks.saved import load_encoder_model
        from extsum.scoring.encoded import EncoderScorer

        hardware, model = choose(device, precision), load_encoder_model(saved)
    return EncoderScorer(model.layout, TorchEngine(model, hardware))


def load_scorer(
    saved: SavedModel,
    device: str,
    precision: str,
    threads: int | None = None,
    cache: "Cache | None" = None,
) -> Scorer:
    """On a CPU, `auto` runs a model's graphs whether or not torch is installed.

    `threads` and `cache` are for the graphs.
    """
    if device not in ("auto", "cpu", "cuda"):
        raise UserError(f"the device must be auto, cpu or cuda, not {device!r}")
    if precision not in get_args(ScoringPrecision):
        raise UserError(f"the precision must be auto, bf16, fp16, fp32 or int8, not {precision!r}")
    if saved.is_light and (light := saved.light()):
        return light  # so small that it always runs on the CPU, in fp32
    if (device, precision) == ("cuda", "int8"):
        raise UserError("int8 precision runs only on the CPU; use auto")
    if device == "cuda" or (device == "auto" and precision != "int8" and _has_usable_gpu()):
        return _in_torch(saved, "cuda", precision, "a GPU")
    if precision in ("bf16", "fp16"):
        return _in_torch(saved, "cpu", precision, f"{precision} precision")
    from extsum.scoring.graph import Graphs, graph_scorer, has_graphs, import_runtime

    why = f"{saved.folder} has no graphs (see `extsum convert`), so it"
    if has_graphs(saved):
        with needing("encoder", "an encoder model"):
            import_runtime()
        graphs = Graphs.load(saved.folder)
    elif precision == "int8":
        with needing("train", why):
            from extsum.networks.export import export
            from extsum.networks.saved import load_encoder_model

            graphs = export(load_encoder_model(saved))
    else:
        return _in_torch(saved, "cpu", precision, why)
    return graph_scorer(saved, graphs, precision, threads or allowed_threads(), cache)
