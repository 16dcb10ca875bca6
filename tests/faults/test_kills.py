"""benchmarks/kills.py does the same fifty times, on a real model."""

import random
import subprocess
import time

import psutil

import fairdesk
from fairdesk.actions.sampling import resume_run
from tests.processes import ask, stored, wait_until
from tests.toy_jobs import toy_command

ROWS = "SELECT prompt, draw, text, label FROM completions JOIN labels ON completion = id"


def test_kills_at_random_moments_lose_no_batch_and_resume_to_the_unbroken_run(
    plan, project, tmp_path
):
    dice, path, kept = random.Random(0), plan(500), []
    words = ["run", path, "--project", project]
    for kill in range(6):
        with subprocess.Popen([*toy_command(), *words], stderr=subprocess.DEVNULL) as process:
            wait_until(project.exists)  # the first falls as soon as there is a file
            if kill:
                wait_until(lambda kept=kept: stored(project) > len(kept))
                time.sleep(dice.uniform(0, 0.05))
            process.kill()
        assert ask(project, "PRAGMA integrity_check") == [("ok",)]
        rows = ask(project, f"{ROWS} ORDER BY id")
        assert rows[: len(kept)] == kept and len(rows) == stored(project)
        kept, words = rows, ["resume", project]
    assert 0 < len(kept) < 4000
    resume_run(project)
    fairdesk.run(path, tmp_path / "unbroken")
    assert sorted(ask(project, ROWS)) == sorted(ask(tmp_path / "unbroken", ROWS))
    assert stored(project) == 4000
    assert {file.name for file in tmp_path.iterdir()} == {"plan.toml", project.name, "unbroken"}


def test_a_crashed_model_process_leaves_a_message_and_the_run(under_way, project):
    with under_way(project) as process:
        psutil.Process(process.pid).children()[0].kill()
        errors = process.communicate()[1]
    assert process.returncode == 2 and "stopped unexpectedly" in errors
    assert f"saved with {stored(project):,} completions, and can be resumed" in errors
