"""What `data.corpus` can name: files, or a descriptor of a packaged or hub corpus."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Literal

from extsum.common.errors import UserError
from extsum.common.settings import Name, Section, parse
from extsum.common.yaml_files import read_yaml
from extsum.documents.columns import Columns, Wanted
from extsum.documents.document import Document
from extsum.documents.reader import Reader, corpus_entries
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


@dataclass(frozen=True)
class Part:
    """One corpus of a mix. A corpus that is no mix is one part, with an empty name."""

    name: str
    path: Path
    language: str
    corpus: Corpus


def open_parts(data: DataParams) -> tuple[list[Part], str]:
    """The corpus's parts, and a name for the whole that says which version this is."""
    path = Path(data.corpus)
    if data.parts is None:
        corpus, name = _open(path, data)
        return [Part("", path, data.language, corpus)], name
    if not path.is_dir():
        raise UserError(f"data.parts: data.corpus must be a folder of corpora, and {path} is not")
    present = corpus_entries(path)
    languages = dict.fromkeys(present) if data.parts == "all" else data.parts
    if not present:
        raise UserError(f"data.corpus: {path} holds no documents")
    if missing := [name for name in languages if name not in present]:
        raise UserError(f"data.parts: {path} has no '{missing[0]}'; it has {', '.join(present)}")
    parts = [
        Part(name, path / name, languages[name] or data.language, _open(path / name, data)[0])
        for name in sorted(languages)
    ]
    return parts, path.resolve().name


def _open(path: Path, data: DataParams) -> tuple[Corpus, str]:
    if not path.exists():
        raise UserError(f"data.corpus: there is no file or folder {path}")
    if path.suffix.lower() not in (".yaml", ".yml"):
        wanted = Wanted(data.columns, training=True, in_mix=bool(data.parts))
        return Reader(path, wanted), path.resolve().name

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
