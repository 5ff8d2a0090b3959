"""Running an encoder model in torch, with a cache of sentence vectors."""

import copy
import hashlib
import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from extsum.common.disk import digest
from extsum.common.errors import UserError
from extsum.networks.batches import head_inputs
from extsum.networks.cache import Cache
from extsum.networks.dense import Dense, Int8Dense, PackedDense
from extsum.networks.encoder import BertEncoder, Encoder
from extsum.networks.hardware import Hardware, has_bf16
from extsum.networks.network import EncoderModel, sentence_vectors
from extsum.scoring.windows import Windowed

# How many tokens callers should hand to `score` at once, in passes of the encoder.
CHUNK_PASSES = 16
# The code between windows and vectors. An edit to a head or a feature keeps the cache.
_VECTOR_CODE = ("attention", "batches", "dense", "encoder", "network", "engine")


@torch.no_grad()
def _for_scoring(encoder: Encoder, hardware: Hardware) -> Encoder:
    """A copy with its weights converted once, rather than in every pass."""
    if hardware.precision == "int8" and not isinstance(encoder, BertEncoder):
        raise UserError("int8 precision needs an encoder of the BERT, RoBERTa or BART families")
    packed = hardware.device.type == "cpu" and hardware.precision == "bf16"
    # deepcopy takes what this holds in place of a copy, so unconverted weights are shared.
    replaced: dict[int, object] = {id(weight): weight for weight in encoder.parameters()}
    for module in encoder.modules():
        if isinstance(module, Dense) and hardware.precision == "int8":
            replaced[id(module)] = Int8Dense(module)
        elif isinstance(module, Dense) and packed and has_bf16(hardware.device):
            replaced[id(module)] = PackedDense(module)
        elif isinstance(module, Dense | nn.Linear):
            for weight in module.parameters():
                replaced[id(weight)] = nn.Parameter(weight.to(hardware.dtype), requires_grad=False)
    return copy.deepcopy(encoder, replaced).eval()


def _raw(tensor: Tensor) -> np.ndarray:
    return tensor.detach().cpu().contiguous().view(torch.uint8).numpy()


class TorchEngine:
    """Holds a converted copy of the encoder, so make another when its weights change."""

    def __init__(self, model: EncoderModel, hardware: Hardware, cache: Cache | None = None) -> None:
        self.model, self.hardware, self._cache = model.to(hardware.device), hardware, cache
        self.chunk_tokens = CHUNK_PASSES * hardware.pass_tokens

    def __getstate__(self) -> dict[str, Any]:
        # oneDNN's packed weights cannot be pickled; they are made again when needed.
        return {name: value for name, value in vars(self).items() if name != "_encoder"}

    @cached_property
    def _encoder(self) -> Encoder:
        return _for_scoring(self.model.encoder, self.hardware)

    @cached_property
    def _identity(self) -> bytes:
        """Everything but the document that shapes a sentence's vector."""
        hardware, encoder = self.hardware, self.model.encoder
        facts = [encoder.describe(), hardware.device.type, hardware.precision, torch.__version__]
        code = [digest(Path(__file__).with_stem(name)) for name in _VECTOR_CODE]
        total = hashlib.sha256(json.dumps([facts, code]).encode())
        for weight in encoder.parameters():
            total.update(_raw(weight).data)
        return total.digest()

    def _key(self, document: Windowed) -> bytes:
        parts = (document.ids, document.segments, document.owners, np.array(document.windows))
        return hashlib.sha256(self._identity + np.concatenate(parts).tobytes()).digest()

    def _encode(self, documents: Sequence[Windowed]) -> Tensor:
        batch = self.model.pack(documents, self.hardware)
        return sentence_vectors(self._encoder, batch, self.hardware.dtype)

    @torch.no_grad()
    def vectors(self, documents: Sequence[Windowed]) -> Tensor:
        """(sentences read, width). The encoder runs only on what the cache lacks."""
        if self._cache is None:
            return self._encode(documents)
        keys = list(map(self._key, documents))
        found = {key: self._cache.get(key) for key in keys}
        missing = {key: d for key, d in zip(keys, documents, strict=True) if found[key] is None}
        new = {}
        if missing:
            sizes = [len(document.read) for document in missing.values()]
            parts = self._encode(list(missing.values())).cpu().split(sizes)
            new = {key: _raw(part).tobytes() for key, part in zip(missing, parts, strict=True)}
        self._cache.update(new, used=keys)
        data = bytearray().join(found[key] or new[key] for key in keys)
        rows = torch.frombuffer(data, dtype=self.hardware.dtype).view(-1, self.model.encoder.width)
        return rows.to(self.hardware.device)

    @torch.no_grad()
    def logits(self, documents: Sequence[Windowed]) -> np.ndarray:
        inputs = head_inputs(documents, self.hardware.device)
        return self.model.head.eval()(self.vectors(documents), inputs).cpu().numpy()
