"""The five stages that make models. Each runs as `python -m pipeline.<stage>`."""

from extsum.common.errors import plain_errors
from extsum.common.extras import require

with plain_errors():  # here, since a stage's first lines import torch
    require("train", "the pipeline")
