"""How a project that holds no code depends on the installed package.

DVC would hash the bytecode in a folder outside the project, and give each such dependency two
columns of every table. So each stage depends on one stamp in git: the hashes of its code.
"""

from pathlib import Path

from extsum.common.disk import digest, write_text
from extsum.common.yaml_files import read_yaml
from extsum.project.layout import DVC_YAML, PACKAGES, TEMPLATE

STAMPS = Path(".extsum")


def is_code(dependency: str) -> bool:
    return dependency.startswith(("extsum/", "pipeline/"))


def stamp_of(stage: str) -> str:
    return (STAMPS / stage).as_posix()


def write_stamps(project: Path) -> list[str]:
    """Record the installed code, and name the stages for which that is a change."""
    changed = []
    for stage, declared in read_yaml(TEMPLATE / DVC_YAML)["stages"].items():
        code = filter(is_code, declared["deps"])
        text = "".join(f"{digest(PACKAGES / name)[:16]}  {name}\n" for name in code)
        path = project / stamp_of(stage)
        if not path.is_file() or path.read_text() != text:
            write_text(path, text)
            changed.append(stage)
    return changed
