"""Encoders over packed windows. Each returns its last hidden state: (pooled tokens, width)."""

from contextlib import nullcontext
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from extsum.common.settings import Section
from extsum.networks.attention import attend, without_cudnn
from extsum.networks.batches import EncoderBatch
from extsum.scoring.hub import quiet_transformers
from extsum.scoring.params import ModelParams


class BertShape(Section):
    vocabulary: int
    positions: int
    width: int
    layers: int
    heads: int
    feed_forward: int
    norm_eps: float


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


class Layer(nn.Module):
    def __init__(self, shape: BertShape, params: ModelParams) -> None:
        super().__init__()
        self.heads, self.attention_dropout = shape.heads, params.attention_dropout
        self.qkv = Dense(shape.width, 3 * shape.width)
        self.mix = Dense(shape.width, shape.width)
        self.norm1 = nn.LayerNorm(shape.width, shape.norm_eps)
        self.up = Dense(shape.width, shape.feed_forward, gelu=True)
        self.down = Dense(shape.feed_forward, shape.width)
        self.norm2 = nn.LayerNorm(shape.width, shape.norm_eps)
        self.drop = nn.Dropout(params.dropout)

    def forward(self, x: Tensor, batch: EncoderBatch, pooled_only: bool) -> Tensor:
        """`x` is (tokens, width); so is the result, or (pooled tokens, width)."""
        # Each of the three is (tokens, heads, width / heads).
        query, key, value = self.qkv(x).unflatten(1, (3, self.heads, -1)).unbind(1)
        asking = batch.windows
        if pooled_only:
            x, query = x.index_select(0, batch.rows), query.index_select(0, batch.rows)
            asking = batch.row_spans
        dropout = self.attention_dropout if self.training else 0.0
        attended = attend(query, key, value, asking, batch.windows, dropout)
        x = _normed(self.norm1, x + self.drop(self.mix(attended)))
        return _normed(self.norm2, x + self.drop(self.down(self.up(x))))


def _normed(norm: nn.LayerNorm, x: Tensor) -> Tensor:
    # CUDA's kernel wants weights of the input's type; the CPU's takes them in fp32.
    dtype = norm.weight.dtype if x.is_cpu else x.dtype
    return F.layer_norm(
        x, norm.normalized_shape, norm.weight.to(dtype), norm.bias.to(dtype), norm.eps
    )


class BertEncoder(nn.Module):
    """The architecture that BERT, MiniLM, DistilBERT, RoBERTa, XLM-R and BART's encoder share."""

    def __init__(self, shape: BertShape, params: ModelParams) -> None:
        super().__init__()
        self.shape, self.width, self.max_positions = shape, shape.width, shape.positions
        self.words = nn.Parameter(torch.empty(shape.vocabulary, shape.width))
        self.positions = nn.Parameter(torch.empty(shape.positions, shape.width))
        self.segments = nn.Parameter(torch.empty(2, shape.width))
        self.norm = nn.LayerNorm(shape.width, shape.norm_eps)
        self.drop = nn.Dropout(params.dropout)
        self.layers = nn.ModuleList(Layer(shape, params) for _ in range(shape.layers))

    def describe(self) -> dict[str, Any]:
        return {"bert": self.shape.model_dump()}

    def forward(self, batch: EncoderBatch, dtype: torch.dtype, recompute: bool) -> Tensor:
        # A dense gradient would be a new table of zeros in each pass, as large as the vocabulary.
        sparse = self.words.grad is not None and self.words.is_cpu
        x = F.embedding(batch.ids, self.words, sparse=sparse)  # (tokens, width)
        x = x + F.embedding(batch.positions, self.positions)
        x = x + F.embedding(batch.segments, self.segments)
        x = self.drop(self.norm(x).to(dtype))
        # With [CLS] pooling few rows of the last layer are read, so the others are not computed.
        trim = 2 * len(batch.rows) < len(x)
        for layer in self.layers:
            arguments = (x, batch, trim and layer is self.layers[-1])
            x = (
                checkpoint(layer, *arguments, use_reentrant=False)
                if recompute
                else layer(*arguments)
            )
        return x if trim else x.index_select(0, batch.rows)


class StockEncoder(nn.Module):
    """Any other architecture, through its own forward pass in transformers."""

    def __init__(self, config: dict[str, Any], params: ModelParams, scale: float = 1.0) -> None:
        """`scale` multiplies the word vectors, for a model that does so only when given ids."""
        super().__init__()
        transformers = quiet_transformers()
        self.config, self.scale = config, scale
        rates = {
            key: params.attention_dropout if "att" in key else params.dropout
            for key, value in config.items()
            if "drop" in key and isinstance(value, float)
        }
        built = transformers.AutoConfig.for_model(**config | rates)
        # Named outright, since a config file could otherwise name a kernel to download and run.
        fused = getattr(transformers.MODEL_MAPPING[type(built)], "_supports_sdpa", False)
        self.stock = encoder_half(
            transformers.AutoModel.from_config(
                built,
                attn_implementation="sdpa" if fused else "eager",
                dtype=torch.float32,
                trust_remote_code=False,
            )
        )
        self.width = built.hidden_size
        table = getattr(getattr(self.stock, "embeddings", None), "position_embeddings", None)
        reserved = getattr(table, "padding_idx", None)  # RoBERTa's kin count on from this row
        positions = getattr(built, "max_position_embeddings", -1)  # XLNet's word for no limit
        unused = 0 if reserved is None else reserved + 1
        self.max_positions = positions - unused if positions > 0 else params.window
        size = self.stock.get_input_embeddings().embedding_dim
        self.segments = nn.Parameter(torch.zeros(2, size)) if params.segments else None

    @property
    def layers(self) -> nn.ModuleList:
        lists = (module for module in self.stock.modules() if isinstance(module, nn.ModuleList))
        return max(lists, key=len, default=nn.ModuleList())

    def describe(self) -> dict[str, Any]:
        return {"transformers": self.config, "scale": self.scale}

    def _run(self, ids: Tensor, segments: Tensor, mask: Tensor | None) -> Tensor:
        """From (windows, tokens) to (windows, tokens, width)."""
        embedded = self.stock.get_input_embeddings()(ids) * self.scale
        if self.segments is not None:
            embedded = embedded + F.embedding(segments, self.segments)
        return self.stock(inputs_embeds=embedded, attention_mask=mask).last_hidden_state

    def forward(self, batch: EncoderBatch, dtype: torch.dtype, recompute: bool) -> Tensor:
        if recompute:
            return checkpoint(self, batch, dtype, False, use_reentrant=False)
        spans = batch.windows
        device = batch.ids.device.type
        half = nullcontext() if dtype == torch.float32 else torch.autocast(device, dtype)
        with half, without_cudnn():
            if spans.together:
                mask = spans.mask.long()
                grid = self._run(spans.pad(batch.ids), spans.pad(batch.segments), mask)
                hidden = spans.unpad(grid)
            else:
                windows = zip(spans.split(batch.ids), spans.split(batch.segments), strict=True)
                hidden = torch.cat([self._run(i[None], s[None], None)[0] for i, s in windows])
        return hidden.index_select(0, batch.rows)


def encoder_half(model: Any) -> Any:
    """The part of a transformers model that reads text."""
    # A T5 encoder saved alone says that it has no decoder, and is built with one all the same.
    paired = model.config.is_encoder_decoder or hasattr(model, "decoder")
    encoder = model.get_encoder() if paired else model
    if getattr(encoder, "pooler", None) is not None:
        encoder.pooler = None
    return encoder


Encoder = BertEncoder | StockEncoder


def build_encoder(description: dict[str, Any], params: ModelParams) -> Encoder:
    """An encoder of the shape that `describe` gave, still without its weights."""
    if "bert" in description:
        return BertEncoder(BertShape(**description["bert"]), params)
    return StockEncoder(description["transformers"], params, description.get("scale", 1.0))
