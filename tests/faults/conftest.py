import subprocess
from contextlib import contextmanager

import pytest
import tomli_w

from tests.processes import stored, wait_until
from tests.toy_jobs import PETS, toy_command


@pytest.fixture
def plan(tmp_path, toy_jobs):
    """Writes a plan for the toy engine, of eight prompts."""

    def write(samples):
        (path := tmp_path / "plan.toml").write_text(tomli_w.dumps(PETS | {"samples": samples}))
        return path

    return write


@pytest.fixture
def under_way(plan):
    """The process of a run with no end in sight, once it has stored something."""

    @contextmanager
    def start(project):
        command = [*toy_command(), "run", plan(1_000_000), "--project", project]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                wait_until(lambda: stored(project) or process.poll() is not None)
                yield process
            finally:
                process.kill()

    return start
