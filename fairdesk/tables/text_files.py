"""Opens a text file in whichever encoding it was saved."""

import codecs
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path
from typing import BinaryIO, TextIO

from fairdesk.errors import UserError

FilePath = str | os.PathLike[str]

ZIP = b"PK\x03\x04"
SAVE_AGAIN = "Save it as an Excel workbook (.xlsx) with no password, or as CSV UTF-8."
_NOT_TEXT = {
    ZIP: "is a workbook or a zip archive, and a text file is needed here. Save it as one.",
    b"\xd0\xcf\x11\xe0": f"is an old Office file, such as .xls, or has a password. {SAVE_AGAIN}",
    b"\x1f\x8b": "is compressed. Unpack it first.",
    b"SQLite format 3\0": "is a project or another database, not a text file. Choose another.",
    b"%PDF-": "is a PDF, not a text file. Choose another.",
    b"{\\rtf": "is rich text. Save it as plain text.",
}
# UTF-32 comes first, as its mark begins with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_SURROGATE = re.compile("[\ud800-\udfff]")
_BEYOND_ASCII = re.compile("[^\0-\x7f\ud800-\udfff]")
_CHUNK = 1 << 20


@contextmanager
def open_bytes(path: FilePath) -> Iterator[BinaryIO]:
    file = Path(os.path.expanduser(path))  # noqa: PTH111 (Path.expanduser raises on "~draft.csv")
    try:
        if file.is_dir():
            raise UserError(f"“{path}” is a folder. Choose a file.")
        with file.open("rb") as raw:
            if not raw.seekable():
                raise UserError(f"“{path}” is a pipe. Save its text to a file, and give that.")
            yield raw
    except FileNotFoundError:
        raise UserError(f"There is no file “{path}”. Check its name and folder.") from None
    except OSError as error:
        raise UserError(
            f"“{path}” cannot be read: {error.strerror}. Check that you may open it, "
            "and that no other program holds it."
        ) from None


@contextmanager
def open_text(path: FilePath) -> Iterator[TextIO]:
    """The file, seekable, with its line ends as they were saved."""
    try:
        with open_bytes(path) as raw:
            encoding = _encoding(raw, path)
            raw.seek(0)
            with TextIOWrapper(raw, encoding, newline="") as text:
                yield text
    except UnicodeError:
        raise UserError(
            f"“{path}” is damaged, or is not text in UTF-8, UTF-16 or Windows-1252. "
            "Save it again as UTF-8."
        ) from None


def begins_with(path: FilePath, signature: bytes) -> bool:
    with open_bytes(path) as raw:
        return raw.read(len(signature)) == signature


def without_surrogates(text: str) -> str:
    """Half a character, as a cut JSON escape leaves it, can be neither stored nor saved."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def _encoding(raw: BinaryIO, path: FilePath) -> str:
    head = raw.read(256)
    for signature, problem in _NOT_TEXT.items():
        if head.startswith(signature):
            raise UserError(f"“{path}” {problem}")
    marked = next((name for mark, name in _MARKS.items() if head.startswith(mark)), None)
    if marked not in (None, "utf-8-sig"):
        return marked
    if not marked:
        # Mostly Latin text in UTF-16 has a zero in every other byte.
        for name, high_bytes in (("utf-16-le", head[1::2]), ("utf-16-be", head[::2])):
            if high_bytes.count(0) > len(head) / 3:
                return name
    raw.seek(0)
    return "utf-8-sig" if _is_utf8(raw, path) else "cp1252"


def _is_utf8(raw: BinaryIO, path: FilePath) -> bool:
    decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
    line, bad_line, has_utf8, chunk = 1, 0, False, b" "
    while chunk:
        chunk = raw.read(_CHUNK)
        text = decoder.decode(chunk, final=not chunk)
        if not text.isascii():
            has_utf8 = has_utf8 or bool(_BEYOND_ASCII.search(text))
            if not bad_line and (bad := _SURROGATE.search(text)):
                bad_line = line + text.count("\n", 0, bad.start())
        line += text.count("\n")
    if bad_line and has_utf8:
        raise UserError(
            f"“{path}”, line {bad_line}, is not UTF-8, though other text in the file is. "
            "Retype that line's accents and quotes, and save the file as UTF-8."
        )
    return not bad_line
