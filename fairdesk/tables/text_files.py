"""Opens a text file in whichever encoding it was saved."""

import codecs
import os
import re
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BufferedReader, FileIO, TextIOWrapper
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from fairdesk.audit import limits
from fairdesk.audit.limits import Limit
from fairdesk.errors import UserError

FilePath = str | os.PathLike[str]
Heed = Callable[[], None]  # called often while a file is read, and raises to stop the reading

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


class _HeededFile(FileIO):
    heed: Heed | None = None

    def readinto(self, buffer: Any, /) -> int:
        if self.heed:
            self.heed()
        return super().readinto(buffer)


@contextmanager
def open_bytes(
    path: FilePath, limit: Limit | None = limits.TABLE_FILE, heed: Heed | None = None
) -> Iterator[BinaryIO]:
    try:
        with _opened(path, limit) as file:
            file.heed = heed
            yield BufferedReader(file, 1 << 16)
    except FileNotFoundError:
        raise UserError(f"There is no file “{path}”. Check its name and folder.") from None
    except OSError as error:
        raise UserError(
            f"“{path}” cannot be read: {error.strerror}. Check that you may open it, "
            "and that no other program holds it."
        ) from None


def expanded(path: FilePath) -> Path:
    """With "~" spelt out. Path's own method raises on "~draft.csv"."""
    try:
        return Path(os.path.expanduser(path))  # noqa: PTH111
    except ValueError:  # a character that no name can hold
        return Path(path)


def _opened(path: FilePath, limit: Limit | None) -> _HeededFile:
    try:
        facts = (file := expanded(path)).stat()
    except ValueError:
        raise FileNotFoundError from None
    if stat.S_ISDIR(facts.st_mode):
        raise UserError(f"“{path}” is a folder. Choose a file.")
    if not stat.S_ISREG(facts.st_mode):  # even opening one can wait for ever
        raise UserError(f"“{path}” is a pipe or a device. Save its text to a file, and give that.")
    if limit:
        limit.check(facts.st_size, f"“{path}”")
    return _HeededFile(file)


@contextmanager
def open_text(
    path: FilePath,
    limit: Limit = limits.TABLE_FILE,
    heed: Heed | None = None,
    newline: str | None = "",
) -> Iterator[TextIO]:
    """The file, seekable, with its line ends as they were saved unless `newline` is None."""
    try:
        with open_bytes(path, limit, heed) as raw:
            encoding = _encoding(raw, path)
            raw.seek(0)
            with TextIOWrapper(raw, encoding, newline=newline) as text:
                yield text
    except UnicodeError:
        raise UserError(
            f"“{path}” is damaged, or is not text in UTF-8, UTF-16 or Windows-1252. "
            "Save it again as UTF-8."
        ) from None


def read_text(path: FilePath, limit: Limit) -> str:
    """All of it, with every line ending in a line feed."""
    with open_text(path, limit, newline=None) as text:
        return text.read()


def opening_of(path: FilePath) -> str:
    """Enough to tell the file's kind, without reading on to be sure of its encoding."""
    with open_bytes(path) as raw:
        head = raw.read(1 << 14)
    return head.decode(_evident_encoding(head, path) or "utf-8-sig", "replace")


def begins_with(path: FilePath, signature: bytes) -> bool:
    with open_bytes(path, None) as raw:
        return raw.read(len(signature)) == signature


def without_surrogates(text: str) -> str:
    """Half a character, as a cut JSON escape leaves it, can be neither stored nor saved."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def _encoding(raw: BinaryIO, path: FilePath) -> str:
    if evident := _evident_encoding(raw.read(256), path):
        return evident
    raw.seek(0)
    if _is_utf8(raw):
        return "utf-8-sig"
    _refuse_a_mixture(raw, path)
    return "cp1252"


def _evident_encoding(head: bytes, path: FilePath) -> str | None:
    head = head[:256]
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
    return None


def _is_utf8(raw: BinaryIO) -> bool:
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        while chunk := raw.read(_CHUNK):
            decoder.decode(chunk)
        decoder.decode(b"", final=True)
    except UnicodeDecodeError:
        return False
    return True


def _refuse_a_mixture(raw: BinaryIO, path: FilePath) -> None:
    raw.seek(0)
    decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
    line, bad_line, has_utf8, chunk = 1, 0, False, b" "
    while chunk:
        chunk = raw.read(_CHUNK)
        text = decoder.decode(chunk, final=not chunk)
        if not text.isascii():
            has_utf8 = has_utf8 or bool(_BEYOND_ASCII.search(text))
            if not bad_line and (bad := _SURROGATE.search(text)):
                bad_line = line + text.count("\n", 0, bad.start())
        if bad_line and has_utf8:
            raise UserError(
                f"“{path}”, line {bad_line}, is not UTF-8, though other text in the file is. "
                "Retype that line's accents and quotes, and save the file as UTF-8."
            )
        line += text.count("\n")
