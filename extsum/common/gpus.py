"""This machine's GPUs, found without torch, which takes seconds to import."""

import os
import shutil
import subprocess


def visible_gpus() -> list[str]:
    if not shutil.which("nvidia-smi"):
        return []
    if (chosen := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [name for name in chosen.split(",") if name not in ("", "-1")]
    listed = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True).stdout
    return [str(number) for number in range(listed.count("(UUID: GPU-"))]
