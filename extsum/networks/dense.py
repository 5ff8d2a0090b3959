"""The encoder's linear layers: one that trains, and faster copies of it that only score."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Dense(nn.Module):
    """A linear layer, then perhaps GELU. It computes in its input's type, whatever the weights'."""

    def __init__(self, inputs: int, outputs: int, gelu: bool = False) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(outputs, inputs))
        self.bias = nn.Parameter(torch.empty(outputs))
        self.gelu = gelu

    def forward(self, x: Tensor) -> Tensor:
        y = F.linear(x, self.weight.to(x.dtype), self.bias.to(x.dtype))
        return F.gelu(y) if self.gelu else y


class PackedDense(nn.Module):
    """bf16 weights already in oneDNN's layout, with the GELU inside the product."""

    def __init__(self, dense: Dense) -> None:
        super().__init__()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(dense.weight.bfloat16(), 512)
        self._bias = dense.bias.bfloat16()
        self._after: tuple[object, ...] = ("gelu", [], "none") if dense.gelu else ("none", [], "")

    def forward(self, x: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(x, self._weight, self._bias, *self._after)


class Int8Dense(nn.Module):
    """8-bit weights, with each token's input scaled by its own largest value."""

    def __init__(self, dense: Dense) -> None:
        super().__init__()
        self._scales = dense.weight.abs().amax(1).clamp(min=1e-12) / 127  # (outputs,)
        weight = (dense.weight / self._scales[:, None]).round().to(torch.int8)
        self._weight = torch.ops.onednn.qlinear_prepack(weight, [512, weight.shape[1]])
        self._zeros = torch.zeros(len(weight), dtype=torch.int64)
        self._bias, self._gelu = dense.bias.detach().clone(), dense.gelu

    def forward(self, x: Tensor) -> Tensor:
        """From (tokens, inputs) to (tokens, outputs), through a (tokens, 1) scale."""
        # Without its sign bit a float orders like an integer, whose maximum is quicker to find.
        bits = torch.int16 if x.dtype == torch.bfloat16 else torch.int32
        largest = (x.view(bits) & torch.iinfo(bits).max).amax(1, keepdim=True).view(x.dtype)
        scale = largest.clamp_(min=1e-12).div_(126)  # not 127: in bf16 a quotient may round up
        # Shifted to unsigned, since oneDNN has no fast kernel for signed input.
        levels = (x / scale).round_().to(torch.int8).view(torch.uint8).bitwise_xor_(128)
        y = torch.ops.onednn.qlinear_pointwise(
            *(levels, 1.0, 128),
            *(self._weight, self._scales, self._zeros),
            *(None, 1.0, 0, x.dtype, "none", [], ""),
        )
        torch.addcmul(self._bias.to(x.dtype), y, scale, out=y)
        return torch.ops.aten.gelu_(y) if self._gelu else y
