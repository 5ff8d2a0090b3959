"""The `runtime` section of params.yaml: how work is done, never what comes of it."""

from typing import Literal

from extsum.common.settings import Auto, Count, NonNegative, Section


class RuntimeParams(Section):
    device: Literal["auto", "cpu", "cuda"] = "auto"
    processes: Count | Auto = "auto"
    threads: Count | Auto = "auto"
    pass_tokens: Count | Auto = "auto"
    gradient_checkpointing: bool = False
    cache_gb: NonNegative = 8
