"""Finds, sizes and downloads the files of the models that run in this process."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from synthesis.core.models import LOCAL_PREFIX, ModelSpec

CHAT_MODEL_FILES = ("*.json", "*.safetensors", "*.jinja", "*.model")
ONNX_FILES = ("onnx/model.onnx", "model.onnx")
EMBEDDER_FILES = (*ONNX_FILES, "tokenizer.json")
_PICTURE_SETTINGS = "preprocessor_config.json"


def model_folder(spec: ModelSpec, base: Path) -> Path | None:
    """Return the folder that a local model's name points to, or None for a hub id."""
    folder = base / Path(spec.name.removeprefix(LOCAL_PREFIX)).expanduser()
    return folder if folder.is_dir() else None


def download(hub_id: str, wanted: Sequence[str]) -> Path:
    """Download the files that match `wanted`, unless they are cached, and return their folder.

    This is not left to mistralrs, whose downloader ignores the system's certificates.
    """
    return Path(_snapshot(hub_id, wanted, dry_run=False))


def bytes_to_download(spec: ModelSpec, base: Path, *, embeds: bool = False) -> int | None:
    """Return how many bytes the first use of a model would download, without fetching them.

    That is 0 for a hosted model, a folder or a model that is already cached, and None when the
    hub cannot be reached or does not know the model.
    """
    from huggingface_hub.errors import DryRunError, HfHubHTTPError

    if not spec.name.startswith(LOCAL_PREFIX) or model_folder(spec, base):
        return 0
    wanted = EMBEDDER_FILES if embeds else CHAT_MODEL_FILES
    try:
        files = _snapshot(spec.name.removeprefix(LOCAL_PREFIX), wanted, dry_run=True)
    except (DryRunError, HfHubHTTPError, ValueError):
        return None
    sizes = [file.file_size for file in files if file.will_download]
    return None if None in sizes else sum(sizes)


def chat_template(folder: Path) -> str | None:
    """Return the Jinja template that turns messages into this model's prompt, if it has one."""
    if (file := folder / "chat_template.jinja").is_file():
        return file.read_text("utf-8")
    if (file := folder / "tokenizer_config.json").is_file():
        template = json.loads(file.read_bytes()).get("chat_template")
        return template if isinstance(template, str) else None
    return None


def has_vision(folder: Path) -> bool:
    """Tell whether the model in a folder takes pictures."""
    config = folder / "config.json"
    return config.is_file() and "vision_config" in json.loads(config.read_bytes())


def with_whole_pictures(folder: Path, scratch: Path) -> Path:
    """Return the model's folder, or a copy by links that has it look at each picture once.

    SmolVLM would enlarge even a small picture and cut it into 17 tiles, which takes a CPU minutes.
    """
    file = folder / _PICTURE_SETTINGS
    settings = json.loads(file.read_bytes()) if file.is_file() else {}
    if not (settings.get("do_image_splitting") and "max_image_size" in settings):
        return folder
    (copy := scratch / "model").mkdir()
    for each in folder.iterdir():
        if each != file:
            (copy / each.name).symlink_to(each.resolve())
    settings |= {"do_image_splitting": False, "size": settings["max_image_size"]}
    (copy / _PICTURE_SETTINGS).write_text(json.dumps(settings))
    return copy


def _snapshot(hub_id: str, wanted: Sequence[str], dry_run: bool) -> Any:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    nested = None if any("/" in pattern for pattern in wanted) else ["*/*"]
    with disable_progress_bars():  # they would tear the progress line, even with nothing to fetch
        return snapshot_download(
            hub_id, allow_patterns=list(wanted), ignore_patterns=nested, dry_run=dry_run
        )
