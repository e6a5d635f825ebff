"""Whether a model is fit to judge: a small one needs an easier question, and `doctor --judge` can fail one."""

import hashlib
import re
from pathlib import Path

from bridge.config.models import Model
from bridge.models.server_quirks import MODES_WITH_TOOLS, ServerQuirks

MAX_SMALL_PARAMETERS = 3_900_000_000
SIZE_HINT = (
    f"If the model has at most {MAX_SMALL_PARAMETERS / 10**9} billion parameters, give it `small: true` under "
    "`models`. Without that, a small model raises many false alarms."
)

# Millions have three digits, since "1M" in a name is the length of a context.
_SIZE = re.compile(r"(?<![a-z0-9.])(?:([0-9]{1,4}(?:\.[0-9]+)?)b|([0-9]{3}(?:\.[0-9]+)?)m)(?![a-z0-9])", re.IGNORECASE)


def parameters_in(text: str) -> int | None:
    """Reads a size such as "2.5B", or a name such as "granite3.3:2b"."""
    sizes = (
        float(billions) * 10**9 if billions else float(millions) * 10**6 for billions, millions in _SIZE.findall(text)
    )
    return round(max(sizes, default=0)) or None


def is_small(settings: Model, quirks: ServerQuirks) -> bool | None:
    """Returns None if it may be small, but nothing says so."""
    if settings.small is not None:
        return settings.small
    if parameters := quirks.parameters or parameters_in(settings.model):
        return parameters <= MAX_SMALL_PARAMETERS
    if quirks.mode in MODES_WITH_TOOLS:
        return None if quirks.is_ollama else False
    # With Ollama that is the model's fault. Other servers need flags for tools, however large the model.
    return True if quirks.is_ollama else None


def record_judging(data_dir: Path, model: Model, *, has_failed: bool) -> None:
    """Keeps the outcome of `doctor --judge` in a file, because a running bridge holds the database."""
    if has_failed:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        _mark(data_dir, model).touch()
    else:
        _mark(data_dir, model).unlink(missing_ok=True)


def has_failed_judging(data_dir: Path, model: Model) -> bool:
    return _mark(data_dir, model).exists()


def _mark(data_dir: Path, model: Model) -> Path:
    return data_dir / f"unfit-judge-{hashlib.sha256(f'{model.base_url} {model.model}'.encode()).hexdigest()[:16]}"
