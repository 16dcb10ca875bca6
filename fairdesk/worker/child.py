"""The child process: it runs one job and never outlives its parent."""

import os
import threading
import traceback

from fairdesk.errors import UserError
from fairdesk.worker.channel import Channel, Raised


def serve() -> None:
    # Libraries print. Keep the real standard output for messages, and send theirs to the log.
    outgoing = os.fdopen(os.dup(1), "wb")
    incoming = os.fdopen(os.dup(0), "rb")
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    # However the parent ends, its end of the pipe closes.
    channel = Channel(incoming, outgoing, on_end=lambda: os._exit(0))
    try:
        channel.receive().run(channel)
    except UserError as error:
        channel.send(Raised(error))
    except MemoryError:
        message = "The model ran out of memory. Close other programs, or choose a smaller model."
        channel.send(Raised(UserError(message)))
    except Exception:
        channel.send(Raised(RuntimeError(f"In the model's process:\n{traceback.format_exc()}")))
    threading.Event().wait()
