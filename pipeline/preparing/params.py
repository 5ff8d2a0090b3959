"""The `data` and `labels` sections of params.yaml."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from extsum.common.settings import Added, Auto, Count, Name, Positive, Probability, Section
from extsum.documents.columns import Columns
from extsum.text.language import Language


class SplitShares(Section):
    validation: Probability = 0.1
    test: Probability = 0.1

    @model_validator(mode="after")
    def _leave_training_rows(self) -> Self:
        if self.validation + self.test >= 1:
            raise ValueError("validation and test must add up to less than 1")
        return self


class Limits(Section):
    train: Count | None = None
    validation: Count | None = None
    test: Count | None = None
    take: Annotated[Literal["sample", "first"], Added(3, before="first")] = "sample"


Parts = Annotated[dict[Name, Language | None], Field(min_length=1)]  # each one's language


class DataParams(Section):
    corpus: Name = "data/corpora/aclsum.yaml"
    parts: Annotated[Literal["all"] | Parts | None, Added(3, before=None)] = None
    language: Language = "en"
    columns: Columns = Columns()
    split: SplitShares = SplitShares()
    limit: Limits = Limits()
    min_words: Count | None = None
    max_words: Count | None = None


class LabelParams(Section):
    method: Literal["soft", "greedy", "exhaustive"] = "soft"
    size: Count | Auto = "auto"
    temperature: Positive = 0.05
