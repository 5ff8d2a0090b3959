"""The five stages that make models. Each runs as `python -m pipeline.<stage>`."""

import os

from extsum.common.errors import plain_errors
from extsum.common.extras import require
from extsum.common.orphans import die_with_parent

# Both are here because a stage's first lines import torch, which may be missing and takes seconds.
if "DVC_STAGE" in os.environ or "RANK" in os.environ:
    die_with_parent()
with plain_errors():
    require("train", "the pipeline")
