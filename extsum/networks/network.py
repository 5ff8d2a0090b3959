"""The model: an encoder, the pooling of its tokens into sentences, and a head."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from extsum.common.errors import UserError
from extsum.networks.batches import HeadInputs, Tokenized, pack
from extsum.networks.encoder import BertEncoder, Encoder
from extsum.networks.hardware import Hardware
from extsum.networks.heads import Head
from extsum.scoring.params import ModelParams
from extsum.scoring.source import Setup
from extsum.scoring.tokenizer import Tokenizer, Tokens
from extsum.scoring.windows import Windowed, lay_out

# Past this many tokens of one batch, activations are recomputed rather than kept, so that a
# very long document does not take all the memory there is.
_KEPT_TOKENS = 16_384


def sentence_vectors(
    encoder: Encoder, source: Tokenized, dtype: torch.dtype, recompute: bool = False
) -> Tensor:
    """(sentences, width): the mean of each sentence's pooled tokens."""
    sums = torch.zeros(len(source.pooled), encoder.width, device=source.pooled.device)
    done = 0
    for batch in source.batches:
        again = torch.is_grad_enabled() and (recompute or done >= _KEPT_TOKENS)
        sums.index_add_(0, batch.owners, encoder(batch, dtype, again).float())
        done += len(batch.ids)
    return (sums / source.pooled).to(dtype)


class Model(nn.Module):
    def __init__(
        self, encoder: Encoder, params: ModelParams, tokenizer: Tokenizer, setup: Setup
    ) -> None:
        super().__init__()
        if params.window > encoder.max_positions:
            raise UserError(
                f"model.window must be at most {encoder.max_positions} for this encoder"
            )
        if params.pooling == "cls" and not tokenizer.prefix:
            raise UserError("model.pooling must be mean: this encoder has no [CLS] token")
        self.params, self.tokenizer, self.setup = params, tokenizer, setup
        self.encoder = encoder
        self.head = Head(encoder.width, params.head)

    def lay_out(self, tokens: Tokens) -> Windowed:
        return lay_out(tokens, self.params, self.tokenizer)

    def pack(self, documents: Sequence[Windowed], hardware: Hardware) -> Tokenized:
        # oneDNN compiles a kernel for every new shape. A few filler tokens keep the shapes few,
        # which saves far more than they cost.
        compiled = hardware.device.type == "cpu" and hardware.precision in ("bf16", "int8")
        multiple = 32 if compiled and isinstance(self.encoder, BertEncoder) else 1
        return pack(documents, hardware.pass_tokens, hardware.device, multiple)

    def forward(
        self, source: Tokenized | Tensor, inputs: HeadInputs, dtype: torch.dtype, recompute: bool
    ) -> Tensor:
        """A logit for each sentence, from its tokens or from a frozen encoder's vectors."""
        if isinstance(source, Tokenized):
            source = sentence_vectors(self.encoder, source, dtype, recompute)
        return self.head(source, inputs)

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

    def weights(self, trainable: bool | None = None) -> dict[str, Tensor]:
        return {
            name: parameter.detach()
            for name, parameter in self.named_parameters()
            if trainable in (None, parameter.requires_grad)
        }
