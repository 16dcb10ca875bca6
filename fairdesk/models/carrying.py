"""Copying downloaded models to and from a folder, for a machine with no network.

The folder has the Hugging Face cache's layout without its links, which a memory stick may not hold.
"""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from fairdesk.errors import UserError
from fairdesk.models import hub

_PIECE = 2**24  # bytes


def models_in(store: Path) -> list[str]:
    """Those that are whole."""
    try:
        folders = sorted(folder.name for folder in store.glob("models--*"))
    except OSError:
        return []
    names = (folder.removeprefix("models--").replace("--", "/") for folder in folders)
    return [name for name in names if hub.whole_snapshot(name, store)]


def copy_models(
    models: Sequence[str], source: Path, store: Path, progress: Callable[[int, int], None]
) -> int:
    """Returns their size. A model counts as present only once all of it has arrived."""
    snapshots = filter(None, (hub.whole_snapshot(model, source) for model in models))
    files = {own: hub.needed_in(own) for own in snapshots}
    done, total = 0, sum(file.stat().st_size for own in files.values() for file in own)
    try:
        if store.exists() and store.samefile(source):
            raise UserError(f"“{store}” is where Fairdesk keeps its models. Choose another folder.")
        hub.check_disk("Copying", total, store)
        for snapshot, own in files.items():
            target = store / snapshot.relative_to(source)
            target.mkdir(parents=True, exist_ok=True)
            for file in own:
                partial = target / ".partial"
                try:
                    with file.open("rb") as reading, partial.open("wb") as writing:
                        while piece := reading.read(_PIECE):
                            progress(done := done + writing.write(piece), total)
                        writing.flush()
                        os.fsync(writing.fileno())  # the stick is about to be pulled out
                    partial.replace(target / file.name)
                finally:
                    partial.unlink(missing_ok=True)
            (references := target.parents[1] / "refs").mkdir(exist_ok=True)
            (references / "main").write_text(snapshot.name)
    except OSError as error:
        raise UserError(
            f"The models could not be copied to “{store}” ({error.strerror}). Check that both "
            "disks are still there, and that you may write to that folder."
        ) from error
    return total
