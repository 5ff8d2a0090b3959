"""The `validate` section of params.yaml."""

from typing import Literal

from extsum.common.settings import Section


class ValidateParams(Section):
    metric: Literal["rouge", "loss"] = "rouge"
    average: bool = True
