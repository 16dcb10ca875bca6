import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """The folder of public test inputs beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        if os.environ.get("CI") == "true":
            pytest.fail(f"The public test inputs are missing from {folder}.")
        pytest.skip("The public test inputs (../shared) are not beside this checkout.")
    return folder


def _downloaded(name):
    from fairdesk.models.hub import download, is_on_this_machine

    if not is_on_this_machine(name):
        download(name, lambda done, total: None)
    return name


@pytest.fixture(scope="session")
def gpt2():
    return _downloaded("openai-community/gpt2")


@pytest.fixture(scope="session")
def small_model():
    return _downloaded("distilbert/distilgpt2")


@pytest.fixture(scope="session")
def chat_model():
    return _downloaded("HuggingFaceTB/SmolLM2-135M-Instruct")
