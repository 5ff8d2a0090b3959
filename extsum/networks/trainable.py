"""What the training loop needs of any model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from extsum.scoring.params import ModelParams
from extsum.scoring.saved import Setup, save_settings
from extsum.selection.policy import Policy


class Trainable(nn.Module, ABC):
    encoder: Any
    head: Any

    def __init__(self, params: ModelParams, setup: Setup) -> None:
        super().__init__()
        self.params, self.setup = params, setup

    @abstractmethod
    def freeze(self, what: str | int) -> None:
        """Stop training what `train.freeze` names."""

    @abstractmethod
    def save_parts(self, folder: Path) -> dict[str, Any]:
        """Write what it needs beside settings and weights, and describe its encoder."""

    def save_settings(self, policy: Policy, folder: Path) -> None:
        """All but the weights and the set scorer."""
        save_settings(folder, self.params, self.setup, policy.settings(), self.save_parts(folder))

    def weights(self, trainable: bool | None = None) -> dict[str, Tensor]:
        return {
            name: parameter.detach()
            for name, parameter in self.named_parameters()
            if trainable in (None, parameter.requires_grad)
        }

    @torch.no_grad()
    def set_weights(self, weights: Mapping[str, Tensor]) -> None:
        for name, tensor in weights.items():
            self.get_parameter(name).copy_(tensor)
