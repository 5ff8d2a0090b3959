"""What each kind of model is given in a step, and how its loss is found."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
import torch.nn.functional as F
from torch import Tensor

from extsum.common.chunks import by_budget
from extsum.networks.batches import head_inputs, to_device
from extsum.networks.engine import TorchEngine
from extsum.networks.hardware import Hardware
from extsum.networks.light import LightModel
from extsum.networks.network import EncoderModel
from extsum.networks.trainable import Trainable
from extsum.scoring.cache import Cache
from extsum.scoring.light.features import LightInputs, light_inputs
from extsum.scoring.windows import Windowed
from extsum.text.ngrams import GAP, Ngrams
from pipeline.stage.prepared import Example
from pipeline.training.augmenting import EXCERPT_SENTENCES, excerpt, has_excerpt, unspaced

# Of a mix's documents, these shares are read as if no word were known, and as if also unspaced.
_FOREIGN_SHARE, _UNSPACED_SHARE = 0.25, 0.12


@dataclass(frozen=True)
class Lesson:
    """Documents that go through the model together, with S sentences in all."""

    labels: Tensor  # (S,)
    tokens: int
    # Given the model, its (S,) logits and any loss that it has beside theirs.
    run: Callable[[Any], tuple[Tensor, Tensor | float]]


class Teacher(Protocol):
    works_ahead: bool  # whether it pays to prepare the next step on another thread

    def cost(self, example: Example) -> int:
        """About how many tokens the model reads."""

    def lessons(self, examples: Sequence[Example], random: np.random.Generator) -> list[Lesson]: ...


class EncoderTeacher:
    works_ahead = True

    def __init__(
        self, model: EncoderModel, hardware: Hardware, cache: Cache | None, recompute: bool
    ) -> None:
        self._model, self._hardware, self._recompute = model, hardware, recompute
        is_frozen = not any(weight.requires_grad for weight in model.encoder.parameters())
        self._frozen = TorchEngine(model, hardware, cache) if is_frozen else None

    def cost(self, example: Example) -> int:
        sentences = len(example.selectable)
        read = example.size * min(1, self._model.layout.shortlist_size(sentences) / sentences)
        return int(min(read, self._model.params.max_tokens or read))

    def lessons(self, examples: Sequence[Example], random: np.random.Generator) -> list[Lesson]:
        documents = self._model.layout([example.passage for example in examples])
        items = [(d, e.labels[d.read]) for d, e in zip(documents, examples, strict=True)]
        chunks = by_budget(items, lambda item: len(item[0].ids), self._hardware.pass_tokens)
        return list(map(self._lesson, [items] if self._frozen else chunks))

    def _lesson(self, items: list[tuple[Windowed, np.ndarray]]) -> Lesson:
        documents, hardware = [document for document, _ in items], self._hardware
        inputs = head_inputs(documents, hardware.device)
        tokens = None if self._frozen else self._model.pack(documents, hardware)

        def run(model: Any) -> tuple[Tensor, float]:
            source = self._frozen.vectors(documents) if self._frozen else tokens
            return model(source, inputs, hardware.dtype, self._recompute), 0.0

        labels = to_device(np.concatenate([labels for _, labels in items]), hardware.device)
        return Lesson(labels, sum(len(document.ids) for document in documents), run)


class LightTeacher:
    """Beside the sentences' labels, it teaches which n-grams the reference has."""

    works_ahead = False  # its steps are many small operations, which would fight for the GIL

    def __init__(self, model: LightModel, hardware: Hardware) -> None:
        self._model, self._device = model, hardware.device

    def cost(self, example: Example) -> int:
        sentences = len(example.selectable)
        kept = np.mean(EXCERPT_SENTENCES) if has_excerpt(example) else sentences
        return int(example.size * kept / sentences)

    def lessons(self, examples: Sequence[Example], random: np.random.Generator) -> list[Lesson]:
        general = [example for example in examples if example.query is None]
        asked = [example for example in examples if example.query is not None]
        return [self._lesson(alike, random) for alike in (general, asked) if alike]

    def _lesson(self, examples: list[Example], random: np.random.Generator) -> Lesson:
        parts, labels, columns = [], [], []
        for example in examples:
            passage, own_labels = excerpt(example, random)
            wanted, draw = example.references[0], random.random() if example.part else 1
            if draw < _UNSPACED_SHARE:
                query = passage.query and unspaced([passage.query])[0]
                passage = replace(passage, sentences=unspaced(passage.sentences), query=query)
                wanted = unspaced(wanted)
            ngrams, reference, known = passage.ngrams, Ngrams(wanted), draw >= _FOREIGN_SHARE
            parts.append(light_inputs(ngrams, self._model.vocabulary, passage.query, known))
            labels.append(own_labels[ngrams.lengths > 0])
            exposure = np.full(len(ngrams.keys), np.log(max(1, len(reference.stems))))
            in_reference = reference.count(ngrams.keys) > 0
            columns.append(np.array([exposure, in_reference, ngrams.keys != GAP], np.float32))
        inputs = LightInputs.joined(parts)
        exposure, targets, counted = to_device(np.concatenate(columns, axis=1), self._device)

        def run(model: Any) -> tuple[Tensor, Tensor]:
            logits, rates = model(inputs)
            # A longer reference has more of any n-gram, so the network need not guess its length.
            expected = rates.flatten() + exposure
            loss = F.binary_cross_entropy_with_logits(expected, targets, counted, reduction="sum")
            return logits, loss

        return Lesson(to_device(np.concatenate(labels), self._device), len(inputs.rows), run)


def teacher_of(
    model: Trainable, hardware: Hardware, cache: Cache | None, recompute: bool
) -> Teacher:
    if isinstance(model, LightModel):
        return LightTeacher(model, hardware)
    assert isinstance(model, EncoderModel)
    return EncoderTeacher(model, hardware, cache, recompute)
