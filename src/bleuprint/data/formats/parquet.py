"""Parquet, as Hugging Face's data sets are stored. Rows stand in for lines in messages."""

from collections.abc import Iterator
from pathlib import Path

from bleuprint.data.examples import Example, Reading
from bleuprint.data.formats.records import read_records
from bleuprint.errors import InputError


def read(path: Path, reading: Reading) -> Iterator[Example]:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise InputError(path, "reading Parquet needs the parquet extra: pip install pyarrow") from None
    try:
        batches = pyarrow.parquet.ParquetFile(path).iter_batches(batch_size=4096)
        records = (record for batch in batches for record in batch.to_pylist())
        yield from read_records(path, enumerate(records, start=1), reading)
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(path, f"this Parquet file cannot be read: {error}") from None
