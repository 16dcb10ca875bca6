import signal

import pytest

from fairdesk.cli import main
from tests.tables_of_labels import rows, write_csv


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Runs a command line in an empty folder, and gives its exit status, output and errors."""

    def run(*words):
        return main([str(word) for word in words]), *capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    handler = signal.getsignal(signal.SIGTERM)
    yield run
    signal.signal(signal.SIGTERM, handler)


@pytest.fixture
def table(tmp_path):
    """A gap of 30 points, give or take 10."""
    labelled = rows("A", negative=80, neutral=120) + rows("B", negative=20, neutral=180)
    return write_csv(tmp_path / "table.csv", labelled)
