"""The saved format: safetensors, JSON and a tokenizer, which load offline and run no code."""

from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from extsum.common.disk import read_json, write_json, write_text
from extsum.common.errors import UserError
from extsum.common.settings import FORMAT, migrated, parse
from extsum.networks.encoder import build_encoder
from extsum.networks.network import Model
from extsum.scoring.params import ModelParams
from extsum.scoring.source import SETTINGS_FILE, TOKENIZER_FILE, Setup, settings_folder
from extsum.scoring.tensor_files import check, load_arrays, save_arrays, save_checked
from extsum.scoring.tokenizer import Tokenizer
from extsum.selection.select import Policy
from extsum.sets.ngrams import Habits
from extsum.sets.scorer import SetScorer

WEIGHTS_FILE = "model.safetensors"
SETS_FILE = "sets.safetensors"
FROZEN_FILE = "frozen.safetensors"  # beside checkpoints: the weights that they all share


def save_weights(
    weights: Mapping[str, Tensor], path: Path, metadata: dict[str, str] | None = None
) -> None:
    tensors = {name: tensor.cpu().contiguous() for name, tensor in weights.items()}
    save_checked(save_file, tensors, path, metadata)


def load_weights(path: Path) -> dict[str, Tensor]:
    check(path)
    return load_file(path)


def save_settings(model: Model, policy: Policy, folder: Path) -> None:
    write_text(folder / TOKENIZER_FILE, model.tokenizer.definition)
    settings = {
        "format": FORMAT,
        "model": model.params.model_dump(),
        "setup": model.setup.model_dump(),
        "select": vars(policy) | {"sets": bool(policy.sets)},
        "encoder": model.encoder.describe(),
    }
    write_json(folder / SETTINGS_FILE, settings)
    if policy.sets:
        arrays = vars(policy.sets) | vars(policy.sets.habits)
        del arrays["habits"]
        save_arrays(arrays, folder / SETS_FILE)


def _load_sets(path: Path) -> SetScorer:
    arrays = load_arrays(path)
    habits = Habits(**{field.name: arrays.pop(field.name) for field in fields(Habits)})
    return SetScorer(habits, **arrays)


@torch.no_grad()
def set_weights(model: torch.nn.Module, weights: Mapping[str, Tensor]) -> None:
    for name, tensor in weights.items():
        model.get_parameter(name).copy_(tensor)


def load_model(folder: Path, params: ModelParams | None = None) -> tuple[Model, Policy]:
    """A saved model or checkpoint. `params` replaces its settings; a changed head starts anew."""
    shared = settings_folder(folder)
    path = shared / SETTINGS_FILE
    if not path.is_file():
        raise UserError(
            f"{folder} is not a model: it has no {SETTINGS_FILE}. Train one with `dvc repro`, "
            "or fetch one with `dvc pull`."
        )
    try:
        path = shared / TOKENIZER_FILE
        tokenizer = Tokenizer(path.read_text(encoding="utf-8"))
        path = shared / SETTINGS_FILE
        settings = read_json(path)
        if settings["format"] > FORMAT:
            raise UserError(f"{path} is in format {settings['format']}; upgrade extsum to open it")
        saved = parse(
            ModelParams, migrated(ModelParams, settings["model"], settings["format"]), path, "model"
        )
        policy, setup = Policy(**settings["select"]), parse(Setup, settings["setup"], path, "setup")
        params = params or saved
        model = Model(build_encoder(settings["encoder"], params), params, tokenizer, setup)
        path = shared / SETS_FILE
        policy = replace(policy, sets=_load_sets(path) if policy.sets else None)

        weights: dict[str, Tensor] = {}
        for path in [shared / FROZEN_FILE] * (shared != folder) + [folder / WEIGHTS_FILE]:
            weights |= load_weights(path)
        wanted = model.weights()
        if params.head.model_copy(update={"dropout": saved.head.dropout}) != saved.head:
            wanted = {name: value for name, value in wanted.items() if not name.startswith("head.")}
        if params.segments != saved.segments and "encoder.segments" not in weights:
            wanted.pop("encoder.segments", None)
        for name, value in wanted.items():
            if name not in weights or weights[name].shape != value.shape:
                raise SafetensorError(f"{name} is missing or has the wrong shape")
        set_weights(model, {name: weights[name] for name in wanted})
    except (UserError, MemoryError):
        raise
    except Exception as error:  # tokenizers raises a bare Exception
        raise UserError(f"{path} is missing or damaged ({error}); fetch the model again") from None
    return model, policy
