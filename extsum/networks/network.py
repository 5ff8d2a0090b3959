"""The model: an encoder, the pooling of its tokens into sentences, and a head."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from extsum.common.disk import replacing, write_text
from extsum.common.errors import UserError
from extsum.networks.batches import HeadInputs, Pooling, Tokenized, head_inputs, pack, pooling
from extsum.networks.encoder import BertEncoder, Encoder
from extsum.networks.hardware import Hardware
from extsum.networks.heads import Head
from extsum.networks.trainable import Trainable
from extsum.scoring.encoded import Layout
from extsum.scoring.light.scorer import LightScorer
from extsum.scoring.params import ModelParams
from extsum.scoring.saved import SHORTLIST_FILE, TOKENIZER_FILE, Setup, save_vocabulary
from extsum.scoring.tensor_files import save_arrays
from extsum.scoring.tokenizer import Tokenizer
from extsum.scoring.windows import Windowed

# Past this many tokens of one batch, activations are recomputed rather than kept, so that a
# very long document does not take all the memory there is.
_KEPT_TOKENS = 16_384

Inputs = tuple[HeadInputs, Pooling | None]  # what the head needs beside the vectors


def _hidden(
    encoder: Encoder, source: Tokenized, dtype: torch.dtype, recompute: bool
) -> Iterator[Tensor]:
    done = 0
    for batch in source.batches:
        again = torch.is_grad_enabled() and (recompute or done >= _KEPT_TOKENS)
        yield encoder(batch, dtype, again)
        done += len(batch.ids)


def sentence_vectors(
    encoder: Encoder, source: Tokenized, dtype: torch.dtype, recompute: bool = False
) -> Tensor:
    """(sentences, width): the mean of each sentence's pooled tokens."""
    sums = torch.zeros(len(source.pooled), encoder.width, device=source.pooled.device)
    for batch, hidden in zip(
        source.batches, _hidden(encoder, source, dtype, recompute), strict=True
    ):
        sums.index_add_(0, batch.owners, hidden.float())
    return (sums / source.pooled).to(dtype)


def token_vectors(
    encoder: Encoder, source: Tokenized, dtype: torch.dtype, recompute: bool = False
) -> Tensor:
    """(pooled tokens, width)"""
    return torch.cat(list(_hidden(encoder, source, dtype, recompute))).to(dtype)


class EncoderModel(Trainable):
    def __init__(
        self,
        encoder: Encoder,
        params: ModelParams,
        tokenizer: Tokenizer,
        setup: Setup,
        light: LightScorer | None = None,
    ) -> None:
        """`light` makes the shortlist, where `params` asks for one."""
        super().__init__(params, setup)
        if params.window > encoder.max_positions:
            raise UserError(
                f"model.window must be at most {encoder.max_positions} for this encoder"
            )
        if params.pooling == "cls" and not tokenizer.prefix:
            raise UserError("model.pooling must be mean: this encoder has no [CLS] token")
        self.tokenizer, self.light = tokenizer, light if params.shortlist else None
        self.encoder = encoder
        self.head = Head(encoder.width, params.head, params.predicts_ngrams)
        self.encode = token_vectors if params.predicts_ngrams else sentence_vectors

    @property
    def layout(self) -> Layout:
        return Layout(self.params, self.tokenizer, self.setup, self.light)

    def pack(self, documents: Sequence[Windowed], hardware: Hardware) -> Tokenized:
        # oneDNN compiles a kernel for every new shape. A few filler tokens keep the shapes few,
        # which saves far more than they cost.
        compiled = hardware.device.type == "cpu" and hardware.precision == "bf16"
        multiple = 32 if compiled and isinstance(self.encoder, BertEncoder) else 1
        return pack(documents, hardware.pass_tokens, hardware.device, multiple)

    def inputs(self, documents: Sequence[Windowed], device: torch.device) -> Inputs:
        by_token = self.params.predicts_ngrams
        return head_inputs(documents, device), pooling(documents, device) if by_token else None

    def judge(self, vectors: Tensor, inputs: Inputs) -> tuple[Tensor, Tensor | None]:
        """From what `encode` gives, a logit for each sentence and any outputs of the tokens."""
        sentences, pool = inputs
        if pool is None or self.head.ngrams is None:
            return self.head(vectors, sentences), None
        return self.head(pool(vectors), sentences), self.head.ngrams(vectors.float())

    def forward(
        self, source: Tokenized | Tensor, inputs: Inputs, dtype: torch.dtype, recompute: bool
    ) -> tuple[Tensor, Tensor | None]:
        """`source` is tokens, or a frozen encoder's vectors."""
        if isinstance(source, Tokenized):
            source = self.encode(self.encoder, source, dtype, recompute)
        return self.judge(source, inputs)

    def freeze(self, what: str | int) -> None:
        """Stop training the embeddings, those and a number of lower layers, or the encoder."""
        if what == "none":
            return
        layers = self.encoder.layers
        count = {"embeddings": 0, "all": len(layers)}[what] if isinstance(what, str) else what
        if count > len(layers):
            raise UserError(f"train.freeze must be at most {len(layers)} for this encoder")
        self.encoder.requires_grad_(False)
        layers[count:].requires_grad_(True)

    def save_parts(self, folder: Path) -> dict[str, Any]:
        write_text(folder / TOKENIZER_FILE, self.tokenizer.definition)
        if self.light:
            save_vocabulary(self.light.vocabulary, folder)
            with replacing(folder / SHORTLIST_FILE) as draft:
                save_arrays(self.light.weights, draft)
        return self.encoder.describe()
