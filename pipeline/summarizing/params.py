"""The `summarize` section of params.yaml."""

from extsum.common.settings import Name, Section
from extsum.scoring.params import ScoringPrecision
from extsum.summarizer.request import Query


class SummarizeParams(Section):
    input: Name = "data/inbox"
    text_column: Name | None = None
    id_column: Name | None = None
    query: Query | None = None
    query_column: Name | None = None
    precision: ScoringPrecision = "auto"
