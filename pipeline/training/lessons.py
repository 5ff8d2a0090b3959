"""What each kind of model is given in a step, and how its loss is found."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
import torch.nn.functional as F
from torch import Tensor

from extsum.common.chunks import by_budget
from extsum.networks.batches import to_device
from extsum.networks.engine import TorchEngine
from extsum.networks.hardware import Hardware
from extsum.networks.light import LightModel, TorchOps
from extsum.networks.network import EncoderModel
from extsum.networks.trainable import Trainable
from extsum.scoring.cache import Cache
from extsum.scoring.light.features import LightInputs, light_inputs
from extsum.scoring.passage import Passage
from extsum.scoring.windows import Windowed
from extsum.scoring.word_rows import corrections
from extsum.text.ngrams import GAP, Ngrams
from pipeline.stage.prepared import Example
from pipeline.training.augmenting import EXCERPT_SENTENCES, excerpt, has_excerpt, unspaced

# Of a mix's documents, these shares are read as if no word were known, and as if also unspaced.
_FOREIGN_SHARE, _UNSPACED_SHARE = 0.25, 0.12
_NGRAM_WEIGHT = 0.25  # for an encoder; a sentence has some fifty n-grams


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


def _ngram_columns(ngrams: Ngrams, reference: list[str]) -> np.ndarray:
    """(3, 2W): what is added to each n-gram's logit, its target, and whether it counts."""
    wanted = Ngrams(reference)
    # A longer reference has more of any n-gram, so the network need not guess its length.
    exposure = np.full(len(ngrams.keys), np.log(max(1, len(wanted.stems))))
    return np.array([exposure, wanted.count(ngrams.keys) > 0, ngrams.keys != GAP], np.float32)


def _ngram_loss(rates: Tensor, columns: Tensor) -> Tensor:
    added, targets, counted = columns
    logits = rates.flatten() + added
    return F.binary_cross_entropy_with_logits(logits, targets, counted, reduction="sum")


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
        passages = [example.passage for example in examples]
        items = list(zip(self._model.layout(passages), passages, examples, strict=True))
        chunks = by_budget(items, lambda item: len(item[0].ids), self._hardware.pass_tokens)
        return list(map(self._lesson, [items] if self._frozen else chunks))

    def _lesson(self, items: list[tuple[Windowed, Passage, Example]]) -> Lesson:
        documents, hardware = [document for document, _, _ in items], self._hardware
        inputs = self._model.inputs(documents, hardware.device)
        tokens = None if self._frozen else self._model.pack(documents, hardware)
        ngram_loss = self._corrected_loss(items) if self._model.params.predicts_ngrams else None

        def run(model: Any) -> tuple[Tensor, Tensor | float]:
            source = self._frozen.vectors(documents) if self._frozen else tokens
            logits, outputs = model(source, inputs, hardware.dtype, self._recompute)
            return logits, ngram_loss(outputs) if ngram_loss else 0.0

        labels = np.concatenate([example.labels[d.read] for d, _, example in items])
        size = sum(len(document.ids) for document in documents)
        return Lesson(to_device(labels, hardware.device), size, run)

    def _corrected_loss(
        self, items: list[tuple[Windowed, Passage, Example]]
    ) -> Callable[[Tensor], Tensor]:
        """Of the light model's logits, once the tokens' outputs have corrected them."""
        columns, rows, first, device = [], [], 0, self._hardware.device
        for document, passage, example in items:
            assert document.prior and document.word_rows
            own = _ngram_columns(passage.ngrams, example.references[0])
            own[0] += document.prior.ngram_logits
            columns.append(own.reshape(3, -1, 2)[:, document.word_rows.words].reshape(3, -1))
            rows.append(first + np.array([document.word_rows.rows, document.word_rows.next_rows]))
            first += document.pooled.sum()
        table, (own_rows, next_rows) = to_device(np.hstack(columns), device), np.hstack(rows)

        def loss(outputs: Tensor) -> Tensor:
            rates = corrections(outputs, own_rows, next_rows, TorchOps(device))
            return _NGRAM_WEIGHT * _ngram_loss(rates, table)

        return loss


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
            ngrams, known = passage.ngrams, draw >= _FOREIGN_SHARE
            parts.append(light_inputs(ngrams, self._model.vocabulary, passage.query, known))
            labels.append(own_labels[ngrams.lengths > 0])
            columns.append(_ngram_columns(ngrams, wanted))
        inputs, table = LightInputs.joined(parts), to_device(np.hstack(columns), self._device)

        def run(model: Any) -> tuple[Tensor, Tensor]:
            logits, rates = model(inputs)
            return logits, _ngram_loss(rates, table)

        return Lesson(to_device(np.concatenate(labels), self._device), len(inputs.rows), run)


def teacher_of(
    model: Trainable, hardware: Hardware, cache: Cache | None, recompute: bool
) -> Teacher:
    if isinstance(model, LightModel):
        return LightTeacher(model, hardware)
    assert isinstance(model, EncoderModel)
    return EncoderTeacher(model, hardware, cache, recompute)
