"""Writes a table as CSV or JSON Lines."""

import csv
import io
import json
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TextIO
from uuid import uuid4

from fairdesk.errors import UserError
from fairdesk.tables.formulas import guard
from fairdesk.tables.text_files import FilePath, without_surrogates

# JSON allows these raw, but many programs take them for the end of a line.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def write_rows(path: FilePath, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> int:
    """Write the whole file or leave it as it was, and say how many rows it holds."""
    target = Path(os.path.realpath(path))
    suffix = Path(path).suffix.lower()
    if suffix not in (".csv", ".jsonl"):
        excel = " Excel files cannot be written yet; Excel opens .csv." * suffix.startswith(".xls")
        raise UserError(f"“{path}” must end in .csv or .jsonl.{excel}")
    if not target.parent.is_dir():
        raise UserError(f"There is no folder “{target.parent}”. Create it, or choose another.")
    write = _write_csv if suffix == ".csv" else _write_json_lines
    draft = target.with_name(f".{uuid4().hex}.part")
    try:
        with draft.open("x", encoding="utf-8", newline="") as file:
            count = write(file, columns, ([_plain(row.get(c)) for c in columns] for row in rows))
            file.flush()
            os.fsync(file.fileno())
        with suppress(FileNotFoundError):
            draft.chmod(target.stat().st_mode)  # a private file stays private
        draft.replace(target)
    except OSError as error:
        raise UserError(
            f"“{path}” cannot be written: {error.strerror}. "
            "Close it in other programs, or choose another place."
        ) from None
    finally:
        with suppress(OSError):
            draft.unlink()
    return count


def as_pasted(rows: Iterable[Sequence[str]]) -> str:
    """Cells for the clipboard, as a spreadsheet expects them."""
    text = io.StringIO()
    csv.writer(text, "excel-tab").writerows(map(guard, row) for row in rows)
    return text.getvalue()


def _plain(value: object) -> object:
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return without_surrogates(value) if isinstance(value, str) else value


def _write_csv(file: TextIO, columns: Sequence[str], rows: Iterable[list[object]]) -> int:
    file.write("\ufeff")  # without the mark, Excel reads UTF-8 as Windows-1252
    writer = csv.writer(file)
    writer.writerow(map(guard, columns))
    count = 0
    for row in rows:
        writer.writerow(guard(cell) if isinstance(cell, str) else cell for cell in row)
        count += 1
    return count


def _write_json_lines(file: TextIO, columns: Sequence[str], rows: Iterable[list[object]]) -> int:
    count = 0
    for row in rows:
        line = json.dumps(dict(zip(columns, row, strict=True)), ensure_ascii=False)
        file.write((line if line.isascii() else line.translate(_LINE_BREAKS)) + "\n")
        count += 1
    return count
