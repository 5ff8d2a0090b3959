"""Heads: from (sentences, width) to a logit for each sentence. Documents lie end to end."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_sequence, unpack_sequence

from extsum.common.errors import UserError
from extsum.networks.attention import Spans, attend
from extsum.networks.batches import HeadInputs
from extsum.scoring.features import FEATURES
from extsum.scoring.params import HeadParams
from extsum.scoring.word_rows import TOKEN_OUTPUTS


class Linear(nn.Module):
    """Scores each sentence alone."""

    def __init__(self, width: int, params: HeadParams) -> None:
        super().__init__()

    def forward(self, x: Tensor, inputs: HeadInputs) -> Tensor:
        return x


class _Block(nn.Module):
    def __init__(self, width: int, params: HeadParams) -> None:
        super().__init__()
        self.heads = params.heads
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.mix = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.up = nn.Linear(width, params.feed_forward)
        self.down = nn.Linear(params.feed_forward, width)
        self.drop = nn.Dropout(params.dropout)

    def forward(self, x: Tensor, documents: Spans) -> Tensor:
        # Each of the three is (sentences, heads, width / heads).
        query, key, value = self.qkv(self.norm1(x)).unflatten(1, (3, self.heads, -1)).unbind(1)
        x = x + self.drop(self.mix(attend(query, key, value, documents, documents, 0.0)))
        return x + self.drop(self.down(self.drop(F.gelu(self.up(self.norm2(x))))))


class Transformer(nn.Module):
    def __init__(self, width: int, params: HeadParams) -> None:
        super().__init__()
        if width % params.heads:
            raise UserError(f"model.head.heads must divide the head's width, which is {width}")
        self.blocks = nn.ModuleList(_Block(width, params) for _ in range(params.layers))
        self.norm = nn.LayerNorm(width)

    def forward(self, x: Tensor, inputs: HeadInputs) -> Tensor:
        (width,) = self.norm.normalized_shape
        rates = 10_000 ** -(torch.arange(0, width, 2, device=x.device) / width)
        angles = inputs.positions[:, None] * rates  # (sentences, width / 2)
        x = x + torch.stack([angles.sin(), angles.cos()], -1).flatten(1)  # sin, cos, sin, cos
        for block in self.blocks:
            x = block(x, inputs.documents)
        return self.norm(x)


class Lstm(nn.Module):
    def __init__(self, width: int, params: HeadParams) -> None:
        super().__init__()
        self.lstm = nn.LSTM(width, width // 2, params.layers, bidirectional=True)
        self.drop = nn.Dropout(params.dropout)

    def forward(self, x: Tensor, inputs: HeadInputs) -> Tensor:
        if len(inputs.documents.lengths) == 1:  # with no packing, a graph can take any length
            return x + self.drop(self.lstm(x[:, None])[0][:, 0])
        packed = pack_sequence(list(inputs.documents.split(x)), enforce_sorted=False)
        return x + self.drop(torch.cat(unpack_sequence(self.lstm(packed)[0])))


KINDS = {"linear": Linear, "transformer": Transformer, "lstm": Lstm}


class Head(nn.Module):
    """Always fp32: it is a small part of the work, and bf16 would round scores into ties."""

    def __init__(self, inputs: int, params: HeadParams, ngrams: bool = False) -> None:
        super().__init__()
        width = inputs if params.kind == "linear" else params.width or inputs
        self.project: nn.Module = nn.Identity()
        if width != inputs:
            self.project = nn.Sequential(nn.LayerNorm(inputs), nn.Linear(inputs, width))
        self.features = None
        if params.features:
            self.features = nn.Sequential(nn.Linear(FEATURES, 64), nn.GELU(), nn.Linear(64, width))
        self.context = KINDS[params.kind](width, params)
        self.score = nn.Linear(width, 1)
        nn.init.constant_(self.score.bias, -2.0)  # few sentences are chosen
        self.ngrams = None
        if ngrams:  # for each token. It starts by leaving the light model's logits as they are.
            layer = nn.Linear(inputs, TOKEN_OUTPUTS)
            nn.init.zeros_(layer.weight)
            nn.init.zeros_(layer.bias)
            self.ngrams = nn.Sequential(nn.LayerNorm(inputs, elementwise_affine=False), layer)

    def forward(self, vectors: Tensor, inputs: HeadInputs) -> Tensor:
        x = self.project(vectors.float())
        if self.features is not None:
            x = x + self.features(inputs.features)
        return self.score(self.context(x, inputs))[:, 0]
