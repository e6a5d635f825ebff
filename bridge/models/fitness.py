"""Remembers which models have failed `doctor --judge`, in a file, because a running bridge holds the database."""

import hashlib
from pathlib import Path

from bridge.config.models import Model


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
