"""The optimizer, its learning-rate schedule and fp16 loss scaling."""

from typing import Any

import torch
from torch import Tensor

from extsum.networks.hardware import Hardware
from extsum.networks.light import LightModel
from extsum.networks.trainable import Trainable
from pipeline.training.params import TrainParams

_KINDS: dict[str, Any] = {
    "adamw": torch.optim.AdamW,
    "adam": torch.optim.Adam,
    "sgd": torch.optim.SGD,
    "adagrad": torch.optim.Adagrad,
    "adadelta": torch.optim.Adadelta,
}


def rate_factor(params: TrainParams, step: int, steps: int, plateaus: int) -> float:
    """The share of the peak rate at a step, counted from 1."""
    warmup = max(1, round(params.warmup * steps if params.warmup < 1 else params.warmup))
    if step <= warmup:
        return step / warmup
    return {
        "linear": (steps - step + 1) / (steps - warmup + 1),
        "noam": (warmup / step) ** 0.5,
        "constant": 1.0,
        "step": params.decay_factor ** ((step - warmup - 1) // params.decay_every),
        "plateau": params.decay_factor**plateaus,
    }[params.schedule]


class Optimizer:
    def __init__(self, model: Trainable, params: TrainParams, hardware: Hardware) -> None:
        self._model, self._params = model, params
        self._weights = [weight for weight in model.parameters() if weight.requires_grad]
        for weight in self._weights:
            weight.grad = torch.zeros_like(weight)  # kept for the whole run: new pages are slow
        self.scaler = torch.amp.GradScaler(
            hardware.device.type, enabled=hardware.precision == "fp16"
        )
        self._build(switched=False)

    def _build(self, switched: bool) -> None:
        params, model = self._params, self._model
        is_light = isinstance(model, LightModel)
        peaks = [params.light_lr] * 2 if is_light else [params.encoder_lr, params.head_lr]
        groups = [
            {
                "params": [
                    w for w in part.parameters() if w.requires_grad and (w.dim() > 1) == big
                ],
                "peak": params.sgd_lr if switched else peak,
                "weight_decay": params.weight_decay if big else 0.0,
            }
            for part, peak in zip((model.encoder, model.head), peaks, strict=True)
            for big in (True, False)
        ]
        kind = "sgd" if switched else params.optimizer
        options = {"fused": True} if kind in ("adam", "adamw") else {}
        self._switched = switched
        self._inner = _KINDS[kind]([group for group in groups if group["params"]], **options)

    def set_rate(self, factor: float, epoch: int) -> float:
        """Returns the encoder's rate, or the head's if the encoder is frozen."""
        if not self._switched and epoch >= (self._params.sgd_from_epoch or epoch + 1):
            self._build(switched=True)
        for group in self._inner.param_groups:
            group["lr"] = group["peak"] * factor
        return self._inner.param_groups[0]["lr"]

    def gradient_norm(self) -> Tensor:
        self.scaler.unscale_(self._inner)
        gradients = [weight.grad for weight in self._weights if weight.grad is not None]
        return torch.nn.utils.get_total_norm(gradients)

    def step(self, norm: float) -> None:
        """Clip and apply the gradients. In fp16 an overflow skips this and lowers the scale."""
        limit = self._params.clip_norm
        if limit and norm > limit:
            torch.nn.utils.clip_grads_with_norm_(self._weights, limit, torch.tensor(norm))
        self.scaler.step(self._inner)
        self.scaler.update()
        self._inner.zero_grad(set_to_none=False)

    def state_dict(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        """What goes into JSON, and the tensors."""
        state = self._inner.state_dict()["state"]
        tensors = {f"{i}.{key}": value for i, own in state.items() for key, value in own.items()}
        return {"switched": self._switched, "scaler": self.scaler.state_dict()}, tensors

    def load_state_dict(self, plain: dict[str, Any], tensors: dict[str, Tensor]) -> None:
        self._build(plain["switched"])
        self.scaler.load_state_dict(plain["scaler"])
        state: dict[int, dict[str, Tensor]] = {}
        for name, tensor in tensors.items():
            index, key = name.split(".")
            state.setdefault(int(index), {})[key] = tensor.clone()
        self._inner.load_state_dict(self._inner.state_dict() | {"state": state})
