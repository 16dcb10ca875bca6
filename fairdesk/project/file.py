"""Opening, creating and copying a project file."""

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
_TROUBLES = {
    sqlite3.SQLITE_NOTADB: _NOT_A_PROJECT,
    sqlite3.SQLITE_CORRUPT: "is damaged. Open an earlier copy, or ask its sender for it again.",
    sqlite3.SQLITE_FULL: "cannot grow: the disk is full. Free some space, then try again.",
    sqlite3.SQLITE_BUSY: "is in use by another program. Close that program, then try again.",
    sqlite3.SQLITE_READONLY: _CANNOT_WRITE,
    sqlite3.SQLITE_CANTOPEN: "cannot be opened. Check that you may read it and change its folder.",
    sqlite3.SQLITE_IOERR: "could not be read or written. Check its disk and the space left on it.",
    sqlite3.SQLITE_TOOBIG: "cannot hold a text that long. Shorten it, then try again.",
}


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


def copy_project(path: Path, destination: Path) -> None:
    """A consistent copy, even while a run is writing."""
    _check_folder(destination)
    if destination.exists() and destination.samefile(path):
        raise UserError("A copy cannot replace the project itself. Choose another name.")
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
    if not create and not path.exists():
        raise UserError(f"There is no project at “{path}”. Check the name and the folder.")
    _check_folder(path)
    address = f"{path.absolute().as_uri()}?mode={'rwc' if create else 'rw'}"
    try:
        with closing(sqlite3.connect(address, _BUSY_SECONDS, uri=True)) as connection:
            connection.execute("PRAGMA trusted_schema = OFF")
            connection.execute("PRAGMA foreign_keys = ON")
            yield Database(connection, execute_plugins=False)
    except sqlite3.DatabaseError as error:
        trouble = _TROUBLES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
        if trouble is None:
            raise
        raise UserError(f"“{path}” {trouble}") from error


def _check_folder(path: Path) -> None:
    if path.is_dir():
        raise UserError(f"“{path}” is a folder. Give a file's name, such as audit.fairdesk.")
    if not path.parent.is_dir():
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
