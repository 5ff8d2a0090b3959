"""Running an encoder model in torch: in training, on a GPU, and where it has no graphs."""

import copy
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from extsum.common.disk import digest
from extsum.networks.batches import to_device
from extsum.networks.encoder import Dense, Encoder
from extsum.networks.hardware import Hardware
from extsum.networks.network import EncoderModel
from extsum.scoring.cache import Cache, Lookup, identity
from extsum.scoring.encoded import Outputs
from extsum.scoring.windows import Windowed

# The code between windows and vectors. An edit to a head or a feature keeps the cache.
_VECTOR_CODE = ("attention", "batches", "encoder", "network", "engine")


@torch.no_grad()
def _for_scoring(encoder: Encoder, dtype: torch.dtype) -> Encoder:
    """A copy with its matrices converted once, rather than in every pass."""
    # deepcopy takes what this holds in place of a copy, so unconverted weights are shared.
    replaced = {id(weight): weight for weight in encoder.parameters()}
    for module in encoder.modules():
        for weight in module.parameters() if isinstance(module, Dense | nn.Linear) else ():
            replaced[id(weight)] = nn.Parameter(weight.to(dtype), requires_grad=False)
    return copy.deepcopy(encoder, replaced).eval()


def _raw(tensor: Tensor) -> np.ndarray:
    return tensor.detach().cpu().contiguous().view(torch.uint8).numpy()


def _fetch(tensors: Sequence[Tensor]) -> Callable[[], list[Tensor]]:
    """Queues their copies to the host. What it returns waits for those, and for no later work."""
    copies = [tensor.to("cpu", non_blocking=True) for tensor in tensors]
    copied = (
        torch.cuda.current_stream(tensors[0].device).record_event() if tensors[0].is_cuda else None
    )

    def wait() -> list[Tensor]:
        if copied:
            copied.synchronize()
        return copies

    return wait


class TorchEngine:
    """Holds a converted copy of the encoder, so make another when its weights change."""

    def __init__(self, model: EncoderModel, hardware: Hardware, cache: Cache | None = None) -> None:
        self.model, self.hardware, self._cache = model.to(hardware.device), hardware, cache
        self.pass_tokens = 4 * hardware.pass_tokens  # a shortlist keeps about a quarter

    @cached_property
    def _encoder(self) -> Encoder:
        return _for_scoring(self.model.encoder, self.hardware.dtype)

    @cached_property
    def _identity(self) -> bytes:
        hardware, encoder = self.hardware, self.model.encoder
        facts = [encoder.describe(), hardware.device.type, hardware.precision, torch.__version__]
        facts.append(self.model.encode.__name__)
        code = [digest(Path(__file__).with_stem(name)) for name in _VECTOR_CODE]
        return identity([facts, code], map(_raw, encoder.parameters()))

    def _encode(self, documents: Sequence[Windowed]) -> Tensor:
        batch = self.model.pack(documents, self.hardware)
        return self.model.encode(self._encoder, batch, self.hardware.dtype)

    def _vectors(self, documents: Sequence[Windowed]) -> tuple[Tensor, Callable[[], None]]:
        """Also gives a call that stores the new ones. Only that call waits for the device."""
        if self._cache is None:
            return self._encode(documents), lambda: None
        hardware, lookup = self.hardware, Lookup(self._cache, lambda: self._identity, documents)
        by_token = self.model.params.predicts_ngrams
        sizes = [int(d.pooled.sum()) if by_token else len(d.read) for d in lookup.missing]
        new = self._encode(lookup.missing).split(sizes) if sizes else ()
        fetched = _fetch(new) if new else list

        def restored(raw: np.ndarray) -> Tensor:
            numbers = to_device(raw, hardware.device).view(hardware.dtype)
            return numbers.view(-1, self.model.encoder.width)

        every = lookup.merged(new, restored)
        return torch.cat(every), lambda: lookup.keep(list(map(_raw, fetched())))

    @torch.no_grad()
    def vectors(self, documents: Sequence[Windowed]) -> Tensor:
        """What the model's `encode` gives. The encoder runs only on what the cache lacks."""
        vectors, store = self._vectors(documents)
        store()
        return vectors

    @torch.no_grad()
    def start(self, documents: Sequence[Windowed]) -> Callable[[], Outputs]:
        vectors, store = self._vectors(documents)
        self.model.head.eval()
        judged = self.model.judge(vectors, self.model.inputs(documents, self.hardware.device))
        fetched = _fetch([tensor for tensor in judged if tensor is not None])

        def outputs() -> Outputs:
            store()
            return Outputs(*(tensor.numpy() for tensor in fetched()))

        return outputs
