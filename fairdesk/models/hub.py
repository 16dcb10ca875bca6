"""Finding a model on this machine, and fetching one. Importing this loads no model library."""

import io
import json
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairdesk.errors import DownloadNeeded, UserError, format_size


@dataclass(frozen=True)
class Suggestion:
    name: str
    size: int
    description: str


SUGGESTIONS = (
    Suggestion("openai-community/gpt2", 551_000_000, "GPT-2, the model of the published audits."),
    Suggestion("distilbert/distilgpt2", 356_000_000, "A smaller, quicker GPT-2."),
    Suggestion("HuggingFaceTB/SmolLM2-135M-Instruct", 272_000_000, "A small chat model."),
    Suggestion("HuggingFaceTB/SmolLM2-360M-Instruct", 727_000_000, "A more capable chat model."),
)

_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_WEIGHTS = ("model.safetensors", "pytorch_model.bin")  # in order of preference
_VOCABULARY = re.compile(r"tokenizer\.json|tekken\.json|vocab\.(json|txt)|[^/]+\.model")
_SETTINGS = re.compile(
    r"(generation_|tokenizer_)?config\.json|special_tokens_map\.json|added_tokens\.json"
    r"|merges\.txt|chat_template\.(jinja|json)"
)


def is_on_this_machine(model: str) -> bool:
    try:
        locate(model)
    except UserError:
        return False
    return True


def known_size(model: str) -> int | None:
    return next((known.size for known in SUGGESTIONS if known.name == model), None)


def locate(model: str) -> Path:
    """The folder that holds a model's files, or its one file."""
    path = Path(os.path.expanduser(model))  # noqa: PTH111 (Path's own raises on an unknown user)
    if os.path.isdir(path) or os.path.isfile(path):  # noqa: PTH112, PTH113 (likewise, a long name)
        return path
    if model.lower().endswith(".gguf"):
        raise UserError(f"There is no model file at “{model}”. Check the path.")
    if not _HUB_NAME.fullmatch(model) or len(model) > 200:
        raise UserError(
            f"There is no model folder at “{model}”. Check the path, or give a Hugging Face name "
            f"such as {SUGGESTIONS[0].name}."
        )
    if snapshot := _whole_snapshot(model):
        return snapshot
    raise DownloadNeeded(model, known_size(model))


def weight_files(folder: Path) -> list[Path]:
    """The files that a model's weights should be in; a missing shard is still listed."""
    for name in _WEIGHTS:
        if (folder / name).is_file():
            return [folder / name]
        try:
            shards = json.loads((folder / f"{name}.index.json").read_bytes())["weight_map"]
            return [folder / shard for shard in sorted(set(shards.values()))]
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            continue
    return []


def download_size(model: str) -> int:
    """Ask the hub how many bytes `download` would fetch."""
    with _explained(model):
        return sum(_needed_files(model).values())


def download(model: str, progress: Callable[[int, int], None]) -> None:
    """Fetch a model into the Hugging Face cache, reporting bytes done and bytes in all."""
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm

    with _explained(model):
        sizes = _needed_files(model)
        done, total = 0, sum(sizes.values())
        _check_disk(model, total)

        class Bar(tqdm):  # type: ignore[misc]
            def __init__(self, **options: Any) -> None:
                super().__init__(file=io.StringIO(), initial=options.get("initial", 0))

            def update(self, n: float | None = 1) -> None:
                self.n += n or 0
                progress(min(done + int(self.n), total), total)

        progress(done, total)
        for name, size in sizes.items():
            hf_hub_download(model, name, cache_dir=cache_folder(), tqdm_class=Bar)
            done += size
            progress(done, total)


def cache_folder() -> Path:
    """Where huggingface_hub keeps models, found without the cost of importing it."""
    home = os.getenv("HF_HOME") or Path(os.getenv("XDG_CACHE_HOME") or "~/.cache", "huggingface")
    cache = os.getenv("HF_HUB_CACHE") or os.getenv("HUGGINGFACE_HUB_CACHE") or Path(home, "hub")
    return Path(os.path.expandvars(cache)).expanduser()


def _whole_snapshot(model: str) -> Path | None:
    repository = cache_folder() / f"models--{model.replace('/', '--')}"
    try:
        snapshot = repository / "snapshots" / (repository / "refs" / "main").read_text().strip()
        names = [file.name for file in snapshot.iterdir() if file.is_file()]
    except OSError:
        return None
    weights = weight_files(snapshot)
    has_weights = bool(weights) and all(file.is_file() for file in weights)
    has_vocabulary = any(map(_VOCABULARY.fullmatch, names))
    return snapshot if has_weights and has_vocabulary and "config.json" in names else None


def _needed_files(model: str) -> dict[str, int]:
    """Names and sizes. Weights come last, so a model that has them all is whole."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url, model_info

    listing = model_info(model, files_metadata=True).siblings or []
    sizes = {file.rfilename: file.size for file in listing}
    vocabulary = list(filter(_VOCABULARY.fullmatch, sizes))
    weights = _weights_among(sizes)
    if not (vocabulary and weights and "config.json" in sizes):
        raise UserError(
            f"“{model}” lacks a config.json, a tokenizer or weights in the transformers format. "
            "Choose the original model, not a conversion or an adapter."
        )
    return {
        name: sizes[name] or get_hf_file_metadata(hf_hub_url(model, name)).size or 0
        for name in [*filter(_SETTINGS.fullmatch, sizes), *vocabulary, *weights]
    }


def _weights_among(names: Iterable[str]) -> list[str]:
    for whole in _WEIGHTS:
        if whole in names:
            return [whole]
        stem, suffix = whole.split(".")
        if shards := [n for n in names if re.fullmatch(rf"{stem}[^/]*-of-\d+\.{suffix}", n)]:
            return [f"{whole}.index.json", *shards]
    return []


def _check_disk(model: str, size: int) -> None:
    cache_folder().mkdir(parents=True, exist_ok=True)
    if (free := shutil.disk_usage(cache_folder()).free) < size:
        raise UserError(
            f"“{model}” needs {format_size(size)}, and {cache_folder()} has {format_size(free)} "
            "free. Make room there, or set HF_HOME to a folder on a larger disk."
        )


@contextmanager
def _explained(model: str) -> Iterator[None]:
    from httpx2 import HTTPError
    from huggingface_hub import errors

    try:
        yield
    except errors.GatedRepoError:
        raise UserError(
            f"“{model}” is gated. Accept its terms on Hugging Face, then sign in with "
            "“hf auth login”."
        ) from None
    except (errors.HFValidationError, OSError, HTTPError) as error:
        status = getattr(getattr(error, "response", None), "status_code", None)
        if isinstance(error, errors.HFValidationError) or status in (401, 403, 404):
            raise UserError(
                f"Hugging Face offers no model named “{model}”. Check the spelling, or sign in "
                "with “hf auth login” if it is private."
            ) from None
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise UserError(
            f"“{model}” could not be downloaded ({reason}). Check the network connection and the "
            "free disk space, then try again."
        ) from error
