"""The light network's weights as torch parameters, for training."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from extsum.common.errors import UserError
from extsum.networks.trainable import Trainable
from extsum.scoring.light.features import LightInputs
from extsum.scoring.light.network import forward, shapes
from extsum.scoring.light.scorer import LightScorer
from extsum.scoring.params import ModelParams
from extsum.scoring.saved import LIGHT, Setup, save_vocabulary
from extsum.text.vocabulary import Vocabulary

_START_BIASES = {"head.score_bias": -2.5, "head.ngram_score_bias": -5.0}  # few are chosen


class TorchOps:
    """As `NumpyOps`. Unlike plain indexing, these have the same gradients on every run."""

    def __init__(self, device: torch.device) -> None:
        self._device = device

    def array(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(self._device, non_blocking=True)

    def take(self, x: Tensor, rows: np.ndarray) -> Tensor:
        return x.index_select(0, self.array(rows.astype(np.int64)))

    def relu(self, x: Tensor) -> Tensor:
        return x.relu()

    def mean(self, x: Tensor, sizes: np.ndarray) -> Tensor:
        owners = self.array(np.arange(len(sizes)).repeat(sizes))
        sums = x.new_zeros(len(sizes), x.shape[1]).index_add_(0, owners, x)
        return sums / self.array(sizes[:, None])


def _new(name: str, shape: tuple[int, ...]) -> Tensor:
    if len(shape) == 1:
        return torch.full(shape, _START_BIASES.get(name, 0.0))
    is_table = name.endswith(("embeddings", "punctuation"))
    return torch.randn(shape) * (0.1 if is_table else 0.5 / shape[0] ** 0.5)


class LightModel(Trainable):
    def __init__(self, vocabulary: Vocabulary, params: ModelParams, setup: Setup) -> None:
        super().__init__(params, setup)
        self.vocabulary = vocabulary
        self.encoder, self.head = nn.ParameterDict(), nn.ParameterDict()
        for name, shape in shapes(len(vocabulary.slots)).items():
            part, key = name.split(".")
            getattr(self, part)[key] = nn.Parameter(_new(name, shape))

    @classmethod
    def of(cls, light: LightScorer, params: ModelParams, setup: Setup) -> "LightModel":
        model = cls(light.vocabulary, params, setup)
        model.set_weights({name: torch.from_numpy(array) for name, array in light.weights.items()})
        return model

    def forward(self, inputs: LightInputs) -> tuple[Tensor, Tensor]:
        weights = dict(self.named_parameters())
        return forward(weights, inputs, TorchOps(weights["head.score"].device))

    def scorer(self) -> LightScorer:
        arrays = {name: weight.cpu().numpy().copy() for name, weight in self.weights().items()}
        return LightScorer(arrays, self.vocabulary)

    def freeze(self, what: str | int) -> None:
        if isinstance(what, int):
            raise UserError("train.freeze must be none, embeddings or all for a light model")
        self.encoder.requires_grad_(what != "all")
        self.encoder["embeddings"].requires_grad_(what == "none")

    def save_parts(self, folder: Path) -> dict[str, Any]:
        save_vocabulary(self.vocabulary, folder)
        return LIGHT
