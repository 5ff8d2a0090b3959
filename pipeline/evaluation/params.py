"""The `test` section of params.yaml."""

from extsum.common.settings import Section
from extsum.scoring.params import ScoringPrecision


class TestParams(Section):
    precision: ScoringPrecision = "auto"
    limited_recall: bool = False
