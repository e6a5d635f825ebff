"""What `doctor` has learnt about the models, left in a file because a running bridge holds the database."""

import json
import logging
from pathlib import Path
from typing import Any

from bridge.util.files import write_atomically

log = logging.getLogger(__name__)

_FILE = "models-from-doctor.json"


def leave_quirks(data_dir: Path, model: str, quirks: dict[str, Any]) -> None:
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomically(data_dir / _FILE, json.dumps(take_quirks(data_dir) | {model: quirks}))


def take_quirks(data_dir: Path) -> dict[str, Any]:
    """By the model's name. The file is removed, so that it cannot undo what the bridge learns later."""
    path = data_dir / _FILE
    try:
        text = path.read_text(encoding="utf-8")
        path.unlink()
        return {name: dict(known) for name, known in dict(json.loads(text)).items()}
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, TypeError) as error:
        log.warning("%s was not used: %s", path, error)
        return {}
