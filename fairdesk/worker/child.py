"""The child process: it runs one job and never outlives its parent."""

import os
import threading
import traceback
from contextlib import suppress
from pathlib import Path

from fairdesk.errors import mendable
from fairdesk.worker.channel import Channel, Raised


def serve() -> None:
    # Libraries print. Keep the real standard output for messages, and send theirs to the log.
    outgoing = os.fdopen(os.dup(1), "wb")
    incoming = os.fdopen(os.dup(0), "rb")
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    with suppress(OSError):  # when memory runs out, Linux is to stop this process first
        Path("/proc/self/oom_score_adj").write_text("800")
    # However the parent ends, its end of the pipe closes.
    channel = Channel(incoming, outgoing, on_end=lambda: os._exit(0))
    try:
        channel.receive().run(channel)
    except Exception as error:
        bug = RuntimeError(f"In the model's process:\n{traceback.format_exc()}")
        channel.send(Raised(mendable(error) or bug))
    threading.Event().wait()
