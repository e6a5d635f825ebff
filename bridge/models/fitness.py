"""Keeps what `doctor` finds out about the models, in files, because a running bridge holds the database."""

import hashlib
import json
import logging
from pathlib import Path
from typing import Any

from bridge.config.models import Model
from bridge.util.files import write_atomically

log = logging.getLogger(__name__)

_QUIRKS_FILE = "models-from-doctor.json"


def leave_quirks(data_dir: Path, model: str, quirks: dict[str, Any]) -> None:
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomically(data_dir / _QUIRKS_FILE, json.dumps(take_quirks(data_dir) | {model: quirks}))


def take_quirks(data_dir: Path) -> dict[str, Any]:
    """Returns them by the model's name, and removes the file, so that it cannot undo what the bridge learns later."""
    path = data_dir / _QUIRKS_FILE
    try:
        text = path.read_text(encoding="utf-8")
        path.unlink()
        return {name: dict(known) for name, known in dict(json.loads(text)).items()}
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, TypeError) as error:
        log.warning("%s was not used: %s", path, error)
        return {}


def record_judging(data_dir: Path, model: Model, *, has_failed: bool) -> None:
    if has_failed:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        _mark(data_dir, model).touch()
    else:
        _mark(data_dir, model).unlink(missing_ok=True)


def has_failed_judging(data_dir: Path, model: Model) -> bool:
    return _mark(data_dir, model).exists()


def _mark(data_dir: Path, model: Model) -> Path:
    return data_dir / f"unfit-judge-{hashlib.sha256(f'{model.base_url} {model.model}'.encode()).hexdigest()[:16]}"
