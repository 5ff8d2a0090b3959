"""The prepared splits on disk: Arrow files, read through a memory map."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import xxhash

from extsum.common.errors import UserError
from extsum.scoring.passage import Passage, Tokens

SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "test_set": pa.string(),
        "part": pa.string(),
        "language": pa.string(),
        "group": pa.int64(),
        "sentences": pa.list_(pa.string()),
        "selectable": pa.list_(pa.uint8()),  # Arrow's booleans are bits, which numpy cannot view
        "prominence": pa.list_(pa.float32()),
        "references": pa.list_(pa.list_(pa.string())),
        "ids": pa.list_(pa.int32()),
        "lengths": pa.list_(pa.int32()),
        "words": pa.list_(pa.int32()),
        "labels": pa.list_(pa.float32()),
        "oracle": pa.list_(pa.int32()),
        "marks": pa.list_(pa.int32()),
        "query": pa.string(),
        "answer": pa.string(),
    }
)


@dataclass(frozen=True)
class Example:
    """One prepared document. Its parts are read when asked for."""

    _batch: dict[str, pa.Array]
    _row: int

    def _value(self, name: str) -> Any:
        return self._batch[name][self._row].as_py()

    def _array(self, name: str) -> np.ndarray:
        values = self._batch[name][self._row].values
        return np.from_dlpack(values)  # to_numpy would import pandas

    @property
    def id(self) -> str:
        return self._value("id")

    @property
    def test_set(self) -> str:
        return self._value("test_set")

    @property
    def part(self) -> str:
        """Empty unless the corpus is a mix."""
        return self._value("part")

    @property
    def language(self) -> str:
        return self._value("language")

    @property
    def group(self) -> int:
        """Equal for copies, near-copies and rows filled in from one template."""
        return self._value("group")

    @property
    def selectable(self) -> np.ndarray:
        return self._array("selectable").view(bool)

    @property
    def sentences(self) -> list[str]:
        return self._value("sentences")

    @property
    def references(self) -> list[list[str]]:
        return self._value("references")

    @property
    def oracle(self) -> list[int]:
        return self._value("oracle")

    @property
    def labels(self) -> np.ndarray:
        return self._array("labels")

    @property
    def tokens(self) -> Tokens:
        return Tokens(self._array("ids"), self._array("lengths"), self._array("words"))

    @property
    def marks(self) -> list[int]:
        """The sentences that people marked."""
        return self._value("marks")

    @property
    def query(self) -> str | None:
        return self._value("query")

    @property
    def answer(self) -> str | None:
        return self._value("answer")

    @property
    def size(self) -> int:
        """In the model's tokens."""
        return int(self._array("lengths").sum())

    @property
    def has_words(self) -> bool:
        return len(self.passage.ngrams.stems) > 0

    @property
    def passage(self) -> Passage:
        """A new one each time, so that what is worked out from it is not kept."""
        return Passage(
            self.sentences,
            self.selectable,
            self.language,
            self.query,
            self.tokens,
            prominence=self._array("prominence"),
        )


def split_path(folder: Path, split: str) -> Path:
    return folder / f"{split}.arrow"


def checksum(batch: pa.RecordBatch) -> dict[bytes, bytes]:
    """The metadata that a batch is stored with."""
    return {b"xxh3": xxhash.xxh3_64_hexdigest(batch.serialize()).encode()}


def _batches(path: Path) -> Iterator[pa.RecordBatch]:
    file = pa.ipc.open_file(pa.memory_map(str(path)))
    if file.schema != SCHEMA or not file.num_record_batches:
        raise ValueError("it has other columns, or no rows")
    for index in range(file.num_record_batches):
        batch, metadata = file.get_batch_with_custom_metadata(index)
        batch.validate(full=True)  # Arrow trusts the offsets that it is given
        if dict(metadata or {}) != checksum(batch):
            raise ValueError("its checksum is wrong")
        yield batch


def read_split(folder: Path, split: str) -> list[Example]:
    path = split_path(folder, split)
    if not path.is_file():
        raise UserError(f"{path} is missing; run `dvc repro preprocess`")
    examples = []
    try:
        for batch in _batches(path):
            columns = dict(zip(batch.schema.names, batch.columns, strict=True))
            examples += [Example(columns, row) for row in range(batch.num_rows)]
    except (pa.ArrowException, OSError, ValueError) as error:
        raise UserError(
            f"{path} is damaged or from another version ({error}); "
            "run `dvc repro --force --single-item preprocess`"
        ) from None
    return examples
