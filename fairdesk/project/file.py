"""Opening, creating and copying a project file."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlite_utils import Database as Database  # callers pass it on, and write no SQL

from fairdesk.errors import UserError
from fairdesk.project.schema import APPLICATION_ID, FORMAT_VERSION, migrations

_BUSY_SECONDS = 60
_NOT_A_PROJECT = (
    "is not a Fairdesk project. Choose a .fairdesk file, or a new name to start a new project."
)
_CANNOT_WRITE = (
    "cannot be written. Check that its folder is still there and that you may change it."
)
_DAMAGED = "is damaged. Open an earlier copy, or ask its sender for it again."
# SQLite has no error code of their own for these.
_SIGNS_OF_DAMAGE = ("no such table", "no such column", "Could not decode")
_TROUBLES = {
    sqlite3.SQLITE_NOTADB: _NOT_A_PROJECT,
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_FULL: "cannot grow: the disk is full. Free some space, then try again.",
    sqlite3.SQLITE_BUSY: "is in use by another program. Close that program, then try again.",
    sqlite3.SQLITE_READONLY: _CANNOT_WRITE,
    sqlite3.SQLITE_CANTOPEN: "cannot be opened. Check that you may read it and change its folder.",
    sqlite3.SQLITE_IOERR: "could not be read or written. Check its disk and the space left on it.",
    sqlite3.SQLITE_TOOBIG: "cannot hold a text that long. Shorten it, then try again.",
}


class _Damaged(Exception):
    """Becomes a message that names the file, on its way out of `open_project`."""


@contextmanager
def decoding_stored_values() -> Iterator[None]:
    """SQLite does not notice damage inside a value, or an edit made with another program."""
    try:
        yield
    except (ValueError, TypeError, LookupError, AttributeError, UserError) as error:
        raise _Damaged from error


@contextmanager
def open_project(path: Path, create: bool = False) -> Iterator[Database]:
    """A connection for this thread. The journal is SQLite's default, not WAL, so the one file
    is whole whenever no write is under way."""
    with _connected(path, create) as db:
        if not (create and _is_blank(db)):
            _check_format(db, path)
        if _pragma(db, "user_version") < FORMAT_VERSION:
            with db.atomic():
                migrations.apply(db)
                db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        yield db


def check_destination(path: Path) -> None:
    """Refuse a path that could not take a new run, without touching it."""
    _check_folder(path)
    if path.exists():
        with _connected(path, create=False) as db:
            if not _is_blank(db):
                _check_format(db, path)
                check_whole(db)
    if not os.access(path.parent, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise UserError(f"“{path}” {_CANNOT_WRITE}")


def check_whole(db: Database) -> None:
    """Look for damage that a query would pass over. This reads the whole file."""
    sound = db.execute("PRAGMA quick_check(1)").fetchone()[0] == "ok"
    if not sound or db.execute("PRAGMA foreign_key_check").fetchone():
        raise _Damaged


def protect_project(path: Path, destination: Path) -> None:
    # Path.exists would raise on a name that is too long.
    if os.path.exists(destination) and destination.samefile(path):  # noqa: PTH110
        raise UserError(f"“{destination}” is the project itself. Choose another name.")


def copy_project(path: Path, destination: Path) -> None:
    """A consistent copy, even while a run is writing."""
    _check_folder(destination)
    protect_project(path, destination)
    partial = destination.with_name(destination.name + ".partial")
    try:
        partial.unlink(missing_ok=True)
        with open_project(path) as db, _connected(partial, create=True) as copy:
            db.conn.backup(copy.conn)
        partial.replace(destination)
    except OSError as error:
        raise UserError(f"“{destination}” {_CANNOT_WRITE}") from error
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def _connected(path: Path, create: bool) -> Iterator[Database]:
    if not create and not os.path.exists(path):  # noqa: PTH110 (Path's own raises on a long name)
        raise UserError(f"There is no project at “{path}”. Check the name and the folder.")
    _check_folder(path)
    address = f"{path.absolute().as_uri()}?mode={'rwc' if create else 'rw'}"
    try:
        with closing(sqlite3.connect(address, _BUSY_SECONDS, uri=True)) as connection:
            connection.execute("PRAGMA trusted_schema = OFF")
            connection.execute("PRAGMA foreign_keys = ON")
            yield Database(connection, execute_plugins=False)
    except _Damaged as error:
        raise UserError(f"“{path}” {_DAMAGED}") from error
    except sqlite3.DatabaseError as error:
        if str(error).startswith(_SIGNS_OF_DAMAGE):
            raise UserError(f"“{path}” {_DAMAGED}") from error
        trouble = _TROUBLES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
        if trouble is None:
            raise
        raise UserError(f"“{path}” {trouble}") from error


def _check_folder(path: Path) -> None:
    try:
        is_folder, has_folder = path.is_dir(), path.parent.is_dir()
    except OSError as error:
        raise UserError(f"“{path}” cannot be used: {error.strerror}. Choose another.") from error
    if is_folder:
        raise UserError(f"“{path}” is a folder. Give a file's name, such as audit.fairdesk.")
    if not has_folder:
        raise UserError(f"The folder “{path.parent}” does not exist. Make it, or choose another.")


def _check_format(db: Database, path: Path) -> None:
    if _pragma(db, "application_id") != APPLICATION_ID:
        raise UserError(f"“{path}” {_NOT_A_PROJECT}")
    if _pragma(db, "user_version") > FORMAT_VERSION:
        raise UserError(f"“{path}” was saved by a newer Fairdesk. Update Fairdesk to open it.")


def _is_blank(db: Database) -> bool:
    # SQLite also takes a file of one byte for an empty database.
    file = Path(db.execute("PRAGMA database_list").fetchone()[2])
    return _pragma(db, "page_count") == 0 and file.stat().st_size == 0


def _pragma(db: Database, name: str) -> int:
    return int(db.execute(f"PRAGMA {name}").fetchone()[0])
