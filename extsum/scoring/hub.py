"""Importing transformers."""

import os
from typing import Any


def quiet_transformers() -> Any:
    """The transformers module, without its notes on the task heads that we leave unloaded."""
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    import transformers

    transformers.utils.logging.disable_progress_bar()
    return transformers
