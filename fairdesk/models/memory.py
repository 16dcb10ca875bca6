"""How much of the machine's own memory is free. Importing this loads no model library."""

from contextlib import suppress
from pathlib import Path

import psutil


def free_main_memory() -> int:
    free = int(psutil.virtual_memory().available)
    with suppress(OSError, ValueError):  # a container's own limit, where there is one
        limit = int(Path("/sys/fs/cgroup/memory.max").read_text())
        free = min(free, limit - psutil.Process().memory_info().rss)
    return max(free, 0)
