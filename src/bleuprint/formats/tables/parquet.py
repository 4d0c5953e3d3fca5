"""Parquet, as Hugging Face's data sets are stored. Rows stand in for lines in messages."""

from collections.abc import Iterator

from bleuprint.errors import InputError
from bleuprint.formats.examples import Example, ReadOptions, ReadReport
from bleuprint.formats.io.lines import DataFile
from bleuprint.formats.tables.records import read_records


def read(file: DataFile, options: ReadOptions, report: ReadReport) -> Iterator[Example]:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise InputError(file.path, "reading Parquet needs the parquet extra: pip install pyarrow") from None
    try:
        batches = pyarrow.parquet.ParquetFile(file.path).iter_batches(batch_size=4096)
        records = (record for batch in batches for record in batch.to_pylist())
        yield from read_records(file.path, enumerate(records, start=1), options, report)
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(file.path, f"this Parquet file cannot be read: {error}") from None
