"""The `summarize` section of params.yaml."""

from typing import Annotated

from extsum.common.settings import Added, Name, Section
from extsum.scoring.params import ScoringPrecision
from extsum.summarizer.request import Query


class SummarizeParams(Section):
    input: Name = "data/inbox"
    text_column: Name | None = None
    id_column: Name | None = None
    query: Annotated[Query | None, Added(3, before=None)] = None
    query_column: Annotated[Name | None, Added(3, before=None)] = None
    precision: ScoringPrecision = "auto"
