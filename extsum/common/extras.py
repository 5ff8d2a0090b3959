"""Telling a user which extra to install."""

import json
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from extsum.common.errors import UserError


def _requirement(extra: str) -> list[str]:
    """What to give pip. extsum is on no index, so this names the place it was installed from."""
    from importlib.metadata import distributions

    records = (found.read_text("direct_url.json") for found in distributions(name="extsum"))
    source = json.loads(next(records, None) or "{}")
    if not source:
        return [f"PATH_TO_EXTSUM[{extra}]"]
    url = source["url"]
    if vcs := source.get("vcs_info"):
        url = url.replace("file:///", "file://localhost/")  # an older pip wants a host
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    if source.get("dir_info", {}).get("editable"):
        from urllib.request import url2pathname

        return ["-e", f"{url2pathname(url.removeprefix('file://'))}[{extra}]"]
    return [f"extsum[{extra}] @ {url}"]


def _missing(library: object, extra: str, work: str) -> UserError:
    command = shlex.join([sys.executable, "-m", "pip", "install", *_requirement(extra)])
    return UserError(
        f"{work} needs the {extra} extra ({library} is missing). Install it with: {command}"
    )


@contextmanager
def needing(extra: str, work: str) -> Iterator[None]:
    """Around the imports that only an extra provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] == "extsum":
            raise
        raise _missing(error.name, extra, work) from None


def require(extra: str, work: str) -> None:
    """Check for a whole extra, before work that would otherwise fail halfway or in a child."""
    from importlib.metadata import distributions

    ours = next(iter(distributions(name="extsum")), None)
    for line in (ours and ours.requires) or []:
        wanted = re.match(rf"([\w.-]+).*extra == .{extra}.$", line)
        if wanted and not any(distributions(name=wanted[1])):
            raise _missing(wanted[1], extra, work)
