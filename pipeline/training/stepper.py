"""One optimizer step: this process's share of the documents, in passes that fit memory."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.parallel import DistributedDataParallel

from extsum.common.chunks import by_budget
from extsum.common.errors import UserError
from extsum.networks.batches import HeadInputs, Tokenized, head_inputs, to_device
from extsum.networks.encoder import StockEncoder
from extsum.networks.hardware import Hardware
from extsum.networks.network import Model
from extsum.networks.scorer import Scorer
from extsum.scoring.tokenizer import Tokens
from extsum.scoring.windows import Windowed
from pipeline.stage.processes import ProcessGroup
from pipeline.training.optimizer import Optimizer
from pipeline.training.statistics import Totals


@dataclass(frozen=True)
class Part:
    documents: list[Windowed]
    tokens: Tokenized | None  # None when the encoder is frozen
    inputs: HeadInputs
    labels: Tensor


@dataclass(frozen=True)
class Batch:
    parts: list[Part]
    counted: bool  # false for a process that had no documents
    totals: Totals  # the step's counts, over all processes


class Stepper:
    def __init__(
        self,
        model: Model,
        optimizer: Optimizer,
        hardware: Hardware,
        group: ProcessGroup,
        recompute: bool,
        frozen: Scorer | None = None,
    ) -> None:
        self._model, self._optimizer, self._hardware = model, optimizer, hardware
        self._group, self._recompute, self._frozen = group, recompute, frozen
        self._forward: Any = model
        if group.size > 1:
            unused = isinstance(model.encoder, StockEncoder)
            self._forward = DistributedDataParallel(model, find_unused_parameters=unused)

    def prepare(self, examples: Sequence[tuple[Tokens, np.ndarray]]) -> Batch:
        """Tensors from a step's tokens and labels. It runs on another thread, a step ahead."""
        device, budget = self._hardware.device, self._hardware.pass_tokens
        if device.type == "cuda":
            torch.cuda.set_device(device)  # each thread has its own current device
        laid_out = [(self._model.lay_out(tokens), labels) for tokens, labels in examples]

        def size(item: tuple[Windowed, np.ndarray]) -> int:
            return len(item[0].ids)

        mine = self._group.share(laid_out, size)
        parts = []
        # Every process must join the gradient sum, so an idle one runs a document at weight 0.
        items = mine or [min(laid_out, key=size)]
        for chunk in [list(items)] if self._frozen else by_budget(items, size, budget):
            documents = [document for document, _ in chunk]
            labels = to_device(np.concatenate([labels[d.read] for d, labels in chunk]), device)
            tokens = None if self._frozen else self._model.pack(documents, self._hardware)
            parts.append(Part(documents, tokens, head_inputs(documents, device), labels))
        sentences, tokens_read = sum(len(d.read) for d, _ in laid_out), sum(map(size, laid_out))
        counts = Totals(sentences=sentences, documents=len(laid_out), tokens=tokens_read, steps=1)
        return Batch(parts, bool(mine), counts)

    def step(self, batch: Batch) -> Totals:
        """Train on a batch. If it raises, the weights are as they were."""
        self._model.train()
        group, optimizer = self._group, self._optimizer
        # DDP averages over processes; what is wanted is the mean over all the step's sentences.
        weight = batch.counted * group.size / batch.totals.sentences
        sums = torch.zeros(2, device=self._hardware.device)
        for part in batch.parts:
            source = self._frozen.vectors(part.documents) if self._frozen else part.tokens
            later = group.size > 1 and part is not batch.parts[-1]
            with self._forward.no_sync() if later else nullcontext():
                logits = self._forward(source, part.inputs, self._hardware.dtype, self._recompute)
                loss = F.binary_cross_entropy_with_logits(logits, part.labels, reduction="sum")
                optimizer.scaler.scale(loss * weight).backward()
            correct = ((logits > 0) == (part.labels > 0.5)).sum()
            sums += torch.stack([loss.detach(), correct]) * batch.counted

        # The step's one wait for the device.
        own_norm = optimizer.gradient_norm()[None] * group.leader
        total, correct_total, norm = group.sum(torch.cat([sums, own_norm]))
        # In fp16 an overflow lowers the loss scale, until that is plainly not the cause.
        overflowed = not math.isfinite(norm) and optimizer.scaler.get_scale() > 1
        if not math.isfinite(total) or not (overflowed or math.isfinite(norm)):
            raise UserError(
                "the loss or its gradient is not finite. Lower train.encoder_lr and train.head_lr, "
                "raise train.warmup, or use bf16 or fp32 in place of fp16."
            )
        optimizer.step(norm)
        return batch.totals + Totals(total, correct_total, gradient_norm=0 if overflowed else norm)
