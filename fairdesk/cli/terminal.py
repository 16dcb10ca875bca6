"""Writing any text to any terminal or pipe."""

import os
import re
from typing import TextIO

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_ASCII = str.maketrans("−“”’", '-""\'')


def write(text: str, stream: TextIO) -> None:
    # Users' and models' text must not steer the terminal.
    text = _CONTROL.sub("\N{REPLACEMENT CHARACTER}", text)
    encoding = stream.encoding or "utf-8"
    if not encoding.lower().startswith("utf"):
        text = text.translate(_ASCII)  # a minus sign must not turn into a question mark
    try:
        print(text.encode(encoding, "replace").decode(encoding), file=stream, flush=True)
    except BrokenPipeError:  # a reader such as `head` has seen enough; the exit status stands
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
