"""Tables that are not text."""

from itertools import count
from pathlib import Path

from extsum.common.errors import UserError
from extsum.common.extras import needing
from extsum.documents import streams
from extsum.documents.columns import Wanted
from extsum.documents.tables.rows import Rows


def parquet(path: Path, wanted: Wanted) -> Rows:
    with needing("train", f"{path}: reading Parquet"):
        import pyarrow as pa
        import pyarrow.parquet as pq

    numbers = count(1)
    with streams.binary(path) as stream:
        try:
            file = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
            wanted.roles(file.schema_arrow.names, str(path))
            for batch in file.iter_batches(batch_size=64, use_threads=False):
                for row in batch.to_pylist():
                    yield f"row {next(numbers)}", row
        except (pa.ArrowException, UnicodeDecodeError) as error:
            raise UserError(f"{path}: not a readable Parquet file ({error})") from None


def bertsum_shard(path: Path, wanted: Wanted) -> Rows:
    with needing("train", f"{path}: reading a BertSum shard"):
        import torch

    with streams.binary(path) as stream:
        try:
            rows = torch.load(stream, weights_only=True)
        except Exception:  # a damaged pickle fails in many ways
            rows = None
    if not isinstance(rows, list):
        raise UserError(f"{path}: not a BertSum shard, which is a saved list of plain dicts")
    for number, row in enumerate(rows, 1):
        # `src` and `tgt` hold token ids here.
        text = (
            {k: v for k, v in row.items() if k not in ("src", "tgt")} if type(row) is dict else row
        )
        yield f"row {number}", text
