"""PyTorch's own package index, which has a build for each kind of machine."""

import os
import threading
from http.client import HTTPException
from urllib.request import urlopen

_INDEX = "https://download.pytorch.org/whl"
PATIENCE = 4.0  # seconds


def address(build: str) -> str:
    return f"{os.environ.get('FAIRDESK_TORCH_INDEX', _INDEX).rstrip('/')}/{build}"


def answers(index: str) -> bool:
    """Asked first, as pip would spend minutes retrying an index that is out of reach."""
    answered = threading.Event()

    def ask() -> None:
        try:
            urlopen(f"{index}/torch/", timeout=PATIENCE).close()
        except (OSError, ValueError, HTTPException):
            return
        answered.set()

    # A socket's timeout does not cover looking its name up.
    asking = threading.Thread(target=ask, daemon=True)
    asking.start()
    asking.join(PATIENCE)
    return answered.is_set()
