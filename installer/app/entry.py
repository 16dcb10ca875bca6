"""Where the frozen app starts."""

import os
import sys


def open_missing_streams() -> None:
    """A windowed program on Windows has none, unless it was started with pipes."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: PTH123, SIM115


def keep_our_libraries_to_ourselves() -> None:
    """Or the PDF viewer or browser that opens a report would load them in place of its own."""
    os.environ["PYINSTALLER_RESET_ENVIRONMENT"] = "1"  # our own child then sets them again
    for name in ("LD_LIBRARY_PATH", "QT_PLUGIN_PATH", "QML2_IMPORT_PATH"):
        os.environ.pop(name, None)
    if original := os.environ.pop("LD_LIBRARY_PATH_ORIG", None):
        os.environ["LD_LIBRARY_PATH"] = original


if __name__ == "__main__":
    open_missing_streams()
    if sys.platform == "linux":
        keep_our_libraries_to_ourselves()
    if len(sys.argv) > 2:  # a library's helper process starts this program with such arguments
        import multiprocessing

        multiprocessing.freeze_support()
    from fairdesk.cli import main

    sys.exit(main())
