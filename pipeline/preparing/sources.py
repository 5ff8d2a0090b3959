"""What `data.corpus` can name: files, or a descriptor of a packaged or hub corpus."""

from collections import Counter
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Literal

from extsum.common.errors import UserError
from extsum.common.settings import Name, Section, parse
from extsum.common.yaml_files import read_yaml
from extsum.documents.columns import Columns, Wanted
from extsum.documents.document import Document
from extsum.documents.reader import Reader
from pipeline.preparing.params import DataParams


class Packaged(Section):
    package: Literal["aclsum"]
    version: Name


class OnHub(Section):
    hub: Name
    revision: Name = "main"
    files: Name
    columns: dict[Literal["text", "summary", "id", "split"], Name | list[Name]] = {}


class AclSum:
    """Each paper's abstract, introduction and conclusion, against its three aspect summaries."""

    def __init__(self) -> None:
        self.skipped: Counter[str] = Counter()

    def __iter__(self) -> Iterator[Document]:
        from aclsum import ACLSum

        for split in ("train", "val", "test"):
            for paper in ACLSum(split).documents:
                reference = [paper.summaries[key] for key in ("challenge", "approach", "outcome")]
                text = paper.get_all_sentences()
                yield Document(paper.id, text, f"ACLSum paper {paper.id}", [reference], split)


Corpus = Reader | AclSum


def open_corpus(data: DataParams) -> tuple[Corpus, str]:
    """The corpus, and a name for it that says which version this is."""
    path = Path(data.corpus)
    if not path.exists():
        raise UserError(f"data.corpus: there is no file or folder {path}")
    if path.suffix.lower() not in (".yaml", ".yml"):
        return Reader(path, Wanted(data.columns, training=True)), path.resolve().name

    given = read_yaml(path)
    if "package" in given:
        packaged = parse(Packaged, given, path)
        if (installed := version(packaged.package)) != packaged.version:
            raise UserError(f"{path} asks for version {packaged.version}; {installed} is installed")
        return AclSum(), f"{packaged.package} {packaged.version}"

    from huggingface_hub import snapshot_download

    source = parse(OnHub, given, path)
    try:
        folder = snapshot_download(
            source.hub, repo_type="dataset", revision=source.revision, allow_patterns=source.files
        )
    except Exception as error:  # the hub's client raises its HTTP library's errors too
        raise UserError(f"{path}: cannot download {source.hub}: {error}") from None
    named = {role: name or source.columns.get(role) for role, name in data.columns}  # type: ignore[call-overload]
    wanted = Wanted(parse(Columns, named, path, "columns"), training=True)
    return Reader(Path(folder), wanted, source.files), f"{source.hub}@{Path(folder).name}"
