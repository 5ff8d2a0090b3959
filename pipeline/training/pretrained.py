"""A new encoder: from a transformers model's weights, or from none."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from extsum.common.errors import UserError
from extsum.networks.batches import pack
from extsum.networks.encoder import BertEncoder, BertShape, Encoder, StockEncoder, encoder_half
from extsum.scoring.hub import quiet_transformers
from extsum.scoring.params import ModelParams
from extsum.scoring.passage import Tokens
from extsum.scoring.windows import Windowed
from pipeline.stage.source import loading

# Where each family keeps the parts of `BertEncoder`.
_BERT = {
    "words": "embeddings.word_embeddings",
    "positions": "embeddings.position_embeddings",
    "norm": "embeddings.LayerNorm",
    "layers": "encoder.layer",
    "qkv": "attention.self.query attention.self.key attention.self.value",
    "mix": "attention.output.dense",
    "norm1": "attention.output.LayerNorm",
    "up": "intermediate.dense",
    "down": "output.dense",
    "norm2": "output.LayerNorm",
}
_DISTILBERT = _BERT | {
    "layers": "transformer.layer",
    "qkv": "attention.q_lin attention.k_lin attention.v_lin",
    "mix": "attention.out_lin",
    "norm1": "sa_layer_norm",
    "up": "ffn.lin1",
    "down": "ffn.lin2",
    "norm2": "output_layer_norm",
}
_BART = {
    "words": "embed_tokens",
    "positions": "embed_positions",
    "norm": "layernorm_embedding",
    "layers": "layers",
    "qkv": "self_attn.q_proj self_attn.k_proj self_attn.v_proj",
    "mix": "self_attn.out_proj",
    "norm1": "self_attn_layer_norm",
    "up": "fc1",
    "down": "fc2",
    "norm2": "final_layer_norm",
}
_FAMILIES = {
    "bert": _BERT,
    "roberta": _BERT,
    "xlm-roberta": _BERT,
    "camembert": _BERT,
    "distilbert": _DISTILBERT,
    "bart": _BART,
}


def _is_plain(config: dict[str, Any]) -> bool:
    activations = {config.get(key) for key in ("hidden_act", "activation", "activation_function")}
    return (
        config["model_type"] in _FAMILIES
        and activations == {"gelu", None}
        and config.get("position_embedding_type", "absolute") == "absolute"
        and not config.get("is_decoder")
    )


def _convert(stock: Any, params: ModelParams) -> BertEncoder:
    names = _FAMILIES[stock.config.model_type]
    words, table, norm, layers = (
        stock.get_submodule(names[part]) for part in ("words", "positions", "norm", "layers")
    )
    # RoBERTa and BART keep unused rows before position 0.
    unused = getattr(table, "offset", 0) if table.padding_idx is None else table.padding_idx + 1
    types = stock.state_dict().get("embeddings.token_type_embeddings.weight", 0 * table.weight[:1])
    weights: dict[str, Tensor] = {
        "words": words.weight * getattr(words, "embed_scale", 1),
        "positions": table.weight[unused:],
        "segments": torch.cat([types, types])[:2],
        "norm.weight": norm.weight,
        "norm.bias": norm.bias,
    }
    for number, layer in enumerate(layers):
        for part in ("qkv", "mix", "norm1", "up", "down", "norm2"):
            for kind in ("weight", "bias"):
                found = [layer.get_parameter(f"{name}.{kind}") for name in names[part].split()]
                weights[f"layers.{number}.{part}.{kind}"] = torch.cat(found)
    shape = BertShape(
        vocabulary=len(words.weight),
        positions=len(weights["positions"]),
        width=stock.config.hidden_size,
        layers=len(layers),
        heads=stock.config.num_attention_heads,
        feed_forward=len(weights["layers.0.up.bias"]),
        norm_eps=norm.eps,
    )
    encoder = BertEncoder(shape, params)
    encoder.load_state_dict(weights)
    return encoder


def _agrees(encoder: Encoder, stock: Any) -> bool:
    """Whether our encoder gives the vectors of the model's own forward pass, on one window."""
    vocabulary = stock.get_input_embeddings().num_embeddings
    ids = np.linspace(vocabulary // 4, vocabulary // 2, 16, dtype=np.int32)
    ids[ids == getattr(stock.config, "pad_token_id", None)] += 1
    places = np.arange(len(ids))
    tokens = Tokens(ids, lengths=np.ones_like(ids), words=np.ones_like(ids))
    window = Windowed(ids, np.zeros_like(ids), places, [len(ids)], places, tokens, cut=0)
    (batch,) = pack([window], len(ids), torch.device("cpu"), multiple=1).batches
    expected = stock.eval()(input_ids=batch.ids[None]).last_hidden_state[0]
    found = encoder.eval()(batch, torch.float32, False)
    encoder.train()
    return bool((found - expected).norm() <= 1e-3 * expected.norm())


@torch.no_grad()
def adopt(model: Any, params: ModelParams) -> Encoder:
    """Our encoder with the weights of a transformers model."""
    config = {key: value for key, value in model.config.to_dict().items() if key[0] != "_"}
    stock = encoder_half(model)
    if _is_plain(config) and _agrees(converted := _convert(stock, params), stock):
        return converted
    encoder = StockEncoder(config, params)
    encoder.stock.load_state_dict(stock.state_dict())
    # Pegasus and Marian scale the word vectors that they look up, but not those they are given.
    for scale in (1.0, float(getattr(stock, "embed_scale", 1))):
        encoder.scale = scale
        if _agrees(encoder, stock):
            return encoder
    raise UserError(
        f"extsum cannot reproduce the vectors of a {config['model_type']} model; "
        "choose another encoder"
    )


def pretrained_encoder(params: ModelParams, commit: str | None) -> Encoder:
    with loading(params.encoder):
        model, found = quiet_transformers().AutoModel.from_pretrained(
            params.encoder,
            revision=None if Path(params.encoder).is_dir() else commit,
            dtype=torch.float32,
            attn_implementation="eager",
            trust_remote_code=False,
            weights_only=True,
            output_loading_info=True,
        )
        missing = sorted(
            k for k in found["missing_keys"] if not k.startswith(("pooler", "decoder"))
        )
        if missing:
            raise UserError(f"its weights lack {missing[0]} and {len(missing) - 1} more")
        return adopt(model, params)


@torch.no_grad()
def scratch_encoder(params: ModelParams, vocabulary: int) -> Encoder:
    sizes = params.scratch.model_dump()
    shape = BertShape(vocabulary=vocabulary, positions=params.window, norm_eps=1e-12, **sizes)
    encoder = BertEncoder(shape, params)
    for name, parameter in encoder.named_parameters():
        if parameter.dim() == 2:
            parameter.normal_(std=0.02)
        elif name.endswith("bias"):
            parameter.zero_()
    return encoder
