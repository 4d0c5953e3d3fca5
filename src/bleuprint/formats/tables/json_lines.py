"""JSON lines; also a JSON array of the same records, or records printed over several lines."""

import json
import re
from collections.abc import Iterator
from typing import Any

from bleuprint.errors import InputError
from bleuprint.formats.examples import Example, ReadOptions, ReadReport
from bleuprint.formats.io.lines import DataFile
from bleuprint.formats.tables.records import read_records

LONGEST_RECORD = 1_000_000
"""In characters."""

_BETWEEN = re.compile(r"[\s,\[\]\ufeff]*")
# JSON can spell half of a surrogate pair, which no encoding can write. Group 1 is what may stay.
_HALF_A_PAIR = re.compile(r"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..", re.IGNORECASE)


def read(file: DataFile, options: ReadOptions, report: ReadReport) -> Iterator[Example]:
    return read_records(file.path, _records(file, report), options, report)


def read_document(file: DataFile, report: ReadReport) -> Any:
    """A file that is one JSON value, which is held whole."""
    with file.open(report) as stream:
        text = stream.read()
    file.check_decoded(text, 1)
    try:
        return json.loads(_HALF_A_PAIR.sub(lambda match: match[1] or "\ufffd", text), strict=False)
    except json.JSONDecodeError as error:
        raise InputError(file.path, f"this is not valid JSON: {error.msg.lower()}", error.lineno) from None
    except (RecursionError, ValueError):
        raise InputError(file.path, "this JSON is nested too deeply, or a number is too long") from None


def _records(file: DataFile, report: ReadReport) -> Iterator[tuple[int, Any]]:
    decoder = json.JSONDecoder(strict=False)
    with file.open(report) as stream:
        text, start, line, more = "", 0, 1, True
        while True:
            if more and len(text) - start < LONGEST_RECORD:
                block = stream.read(2 * LONGEST_RECORD)
                text, start, more = text[start:] + block, 0, bool(block)
                file.check_decoded(text, line)
                continue
            skipped = _BETWEEN.match(text, start).end()  # type: ignore[union-attr]
            if skipped > start:
                line, start = line + text.count("\n", start, skipped), skipped
                continue
            if start == len(text):
                return
            try:
                record, end = decoder.raw_decode(text, start)
            except (RecursionError, ValueError) as error:
                cause = getattr(error, "msg", "nested too deeply, or a number is too long").lower()
                limit = f" (a record may have {LONGEST_RECORD:,} characters)" if more else ""
                raise InputError(
                    file.path, f"this record is not valid JSON: {cause.removesuffix(' at')}{limit}", line
                ) from None
            yield line, record
            line, start = line + text.count("\n", start, end), end
