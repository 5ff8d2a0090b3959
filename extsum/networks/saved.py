"""Saved weights as torch tensors, and a saved model as one that can be trained."""

from collections.abc import Mapping
from pathlib import Path

from safetensors.torch import load_file, save_file
from torch import Tensor

from extsum.networks.encoder import build_encoder
from extsum.networks.light import LightModel
from extsum.networks.network import EncoderModel
from extsum.networks.trainable import Trainable
from extsum.scoring.params import ModelParams
from extsum.scoring.saved import FROZEN_FILE, SETTINGS_FILE, WEIGHTS_FILE, SavedModel, opening
from extsum.scoring.tensor_files import check, save_checked
from extsum.scoring.tokenizer import load_tokenizer


def save_weights(
    weights: Mapping[str, Tensor], path: Path, metadata: dict[str, str] | None = None
) -> None:
    tensors = {name: tensor.cpu().contiguous() for name, tensor in weights.items()}
    save_checked(save_file, tensors, path, metadata)


def load_weights(path: Path) -> dict[str, Tensor]:
    check(path)
    return load_file(path)


def load_encoder_model(saved: SavedModel, params: ModelParams | None = None) -> EncoderModel:
    """`params` replaces its settings; a changed head starts anew."""
    before, params = saved.params, params or saved.params
    tokenizer = load_tokenizer(saved.shared)
    with opening(saved.shared / SETTINGS_FILE):
        encoder = build_encoder(saved.encoder, params)
    model = EncoderModel(encoder, params, tokenizer, saved.setup, saved.light())
    wanted = model.weights()
    same = {"dropout": before.head.dropout, "ngrams": before.head.ngrams}
    if params.head.model_copy(update=same) != before.head:
        wanted = {name: value for name, value in wanted.items() if not name.startswith("head.")}
    if not before.predicts_ngrams:
        wanted = {name: value for name, value in wanted.items() if ".ngrams." not in name}
    with opening(saved.folder / WEIGHTS_FILE) as path:
        weights = load_weights(saved.shared / FROZEN_FILE) if saved.shared != saved.folder else {}
        weights |= load_weights(path)
        if params.segments != before.segments and "encoder.segments" not in weights:
            wanted.pop("encoder.segments", None)
        for name, value in wanted.items():
            if name not in weights or weights[name].shape != value.shape:
                raise ValueError(f"{name} is missing or has the wrong shape")
    model.set_weights({name: weights[name] for name in wanted})
    return model


def load_model(saved: SavedModel) -> Trainable:
    if saved.is_light and (light := saved.light()):
        return LightModel.of(light, saved.params, saved.setup)
    return load_encoder_model(saved)
