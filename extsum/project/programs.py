"""Starting git, DVC and the pipeline."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from extsum.common.errors import UserError

DVC = (sys.executable, "-m", "dvc")


def environment() -> dict[str, str]:
    """With this Python first on PATH, so that stages run it even if it was never activated."""
    return os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def call(*command: str | Path, folder: Path) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, env=environment())
    if done.returncode:
        raise UserError(f"`{' '.join(map(str, command))}` failed: {done.stderr.strip()}")


def checked_params(path: Path, source: object, project: Path = Path()) -> dict[str, Any]:
    """What a params file sets, in today's format, once the pipeline has passed it."""
    command = [
        sys.executable,
        "-P",
        "-m",
        "pipeline.stage.params",
        str(path.absolute()),
        str(source),
    ]
    done = subprocess.run(command, cwd=project, capture_output=True, text=True)
    if done.returncode:
        raise UserError(done.stderr.strip().removeprefix("error: "))
    return json.loads(done.stdout)
