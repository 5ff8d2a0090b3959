"""Starting git and DVC."""

import os
import subprocess
import sys
from pathlib import Path

from extsum.common.errors import UserError

DVC = (sys.executable, "-m", "dvc")


def environment() -> dict[str, str]:
    """With this Python first on PATH, so that stages run it even if it was never activated."""
    return os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def call(*command: str | Path, folder: Path) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, env=environment())
    if done.returncode:
        raise UserError(f"`{' '.join(map(str, command))}` failed: {done.stderr.strip()}")
