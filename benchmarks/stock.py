"""The baselines: stock transformers over padded batches.

They share our splitter, windows, head and selection, so both sides do the same work on the same
tokens, and only the way of running it differs.
"""

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch.nn.utils.rnn import pad_sequence

from extsum.networks.batches import head_inputs
from extsum.scoring.hub import quiet_transformers
from extsum.scoring.passage import Passage, Scores
from extsum.scoring.windows import Windowed, lay_out
from extsum.selection.select import select
from extsum.text.sentences import split


@dataclass(frozen=True)
class Way:
    attention: str
    half: bool  # bf16
    fused: bool
    sort: bool


WAYS = {
    "reference": Way("eager", half=False, fused=False, sort=False),
    "stock": Way("sdpa", half=True, fused=True, sort=True),
    "stock-eager": Way("eager", half=True, fused=True, sort=True),
}


class Stock:
    def __init__(self, way, params, tokenizer, head, hardware, batch_size):
        self.way, self.params, self.tokenizer = way, params, tokenizer
        self.device, self.batch_size = hardware.device, batch_size
        self.half = way.half and hardware.precision == "bf16"
        self.encoder = (
            quiet_transformers()
            .AutoModel.from_pretrained(
                params.encoder, attn_implementation=way.attention, add_pooling_layer=False
            )
            .to(self.device)
        )
        self.head = head.to(self.device)

    def logits(self, documents: list[Windowed]):
        def rows(name):
            flat = torch.from_numpy(np.concatenate([getattr(d, name) for d in documents])).long()
            return flat.split([size for d in documents for size in d.windows])

        ids, segments = rows("ids"), rows("segments")
        order = list(range(len(ids)))
        if self.way.sort:
            order.sort(key=lambda i: len(ids[i]))
        states = [None] * len(ids)
        for start in range(0, len(order), self.batch_size):
            batch = order[start : start + self.batch_size]
            inputs = {
                "input_ids": [ids[i] for i in batch],
                "token_type_ids": [segments[i] for i in batch],
                "attention_mask": [torch.ones_like(ids[i]) for i in batch],
            }
            padded = {
                k: pad_sequence(v, batch_first=True).to(self.device) for k, v in inputs.items()
            }
            with torch.autocast(
                self.device.type, torch.bfloat16, self.half and self.encoder.training
            ):
                hidden = self.encoder(**padded).last_hidden_state
            for i, row in zip(batch, hidden, strict=True):
                states[i] = row[: len(ids[i])]

        firsts = np.cumsum([0, *(len(d.read) for d in documents)])
        owners = [np.where(d.owners < 0, -1, d.owners + firsts[i]) for i, d in enumerate(documents)]
        owners = np.concatenate(owners)
        pooled = torch.from_numpy(np.flatnonzero(owners >= 0)).to(self.device)
        owners = torch.from_numpy(owners[owners >= 0]).to(self.device)
        hidden = torch.cat(states)[pooled].float()
        sums = hidden.new_zeros(firsts[-1], hidden.shape[1]).index_add(0, owners, hidden)
        return self.head(sums / owners.bincount()[:, None], head_inputs(documents, self.device))

    def trainer(self):
        weights = [*self.encoder.train().parameters(), *self.head.train().parameters()]
        optimizer = torch.optim.Adam(weights, 1e-5, fused=self.way.fused or None)

        def step(examples):
            documents = [lay_out(e.passage.tokens, self.params, self.tokenizer) for e in examples]
            labels = [e.labels[d.read] for e, d in zip(examples, documents, strict=True)]
            target = torch.from_numpy(np.concatenate(labels)).to(self.device)
            F.binary_cross_entropy_with_logits(self.logits(documents), target).backward()
            optimizer.step()
            optimizer.zero_grad()

        return step

    def summarizer(self, policy):
        self.encoder.eval().to(torch.bfloat16 if self.half else torch.float32)
        self.head.eval()

        @torch.inference_mode()
        def summarize(texts):
            sentences = [split(text, "en").sentences for text in texts]
            encoded = self.tokenizer.encode(sentences)
            documents = [lay_out(tokens, self.params, self.tokenizer) for tokens in encoded]
            parts = self.logits(documents).cpu().split([len(d.read) for d in documents])
            for own, document, logits in zip(sentences, documents, parts, strict=True):
                passage = Passage.of([own[i] for i in document.read], "en")
                select(passage, Scores(logits.numpy()), policy)
            return torch.cat(parts).sigmoid().tolist()

        return summarize
