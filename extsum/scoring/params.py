"""The `model` section of params.yaml, which a saved model keeps."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from extsum.common.settings import (
    Added,
    Auto,
    Count,
    Name,
    Probability,
    Section,
)

ScoringPrecision = Literal["auto", "bf16", "fp16", "fp32", "int8"]


class Shape(Section):
    layers: Count = 6
    width: Count = 512
    heads: Count = 8
    feed_forward: Count = 2048

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError("width must be a multiple of heads")
        return self


class HeadParams(Section):
    kind: Literal["linear", "transformer", "lstm"] = "transformer"
    width: Annotated[int, Field(ge=2, multiple_of=2)] | None = 128
    layers: Count = 1
    heads: Count = 4
    feed_forward: Count = 512
    features: bool = True
    ngrams: Annotated[bool, Added(3, before=False)] = True
    dropout: Probability = 0.1

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.kind == "transformer" and self.width and self.width % self.heads:
            raise ValueError("width must be a multiple of heads")
        return self


class ModelParams(Section):
    encoder: Name = "sentence-transformers/all-MiniLM-L6-v2"
    revision: Name | None = None
    pretrained: bool = True
    scratch: Shape = Shape()
    shortlist: Annotated[Count | Auto | None, Added(3, before=None)] = "auto"
    markers: bool = False
    segments: bool = False
    pooling: Literal["mean", "cls"] = "mean"
    window: Annotated[int, Field(ge=16)] = 512
    max_tokens: Annotated[int, Field(ge=16)] | None = None
    max_sentences: Count | None = None
    min_sentence_words: Count | None = None
    max_sentence_tokens: Count | None = None
    dropout: Probability = 0.0
    attention_dropout: Probability = 0.0
    head: HeadParams = HeadParams()

    @property
    def has_caps(self) -> bool:
        caps = (self.max_tokens, self.max_sentences, self.max_sentence_tokens)
        return any((*caps, self.min_sentence_words))

    @property
    def predicts_ngrams(self) -> bool:
        """That takes a light model's logits to correct, and a vector for every token."""
        return self.head.ngrams and bool(self.shortlist) and self.pooling == "mean"

    @model_validator(mode="after")
    def _cls_needs_markers(self) -> Self:
        if self.pooling == "cls" and not self.markers:
            raise ValueError("pooling: cls needs markers: true")
        return self
