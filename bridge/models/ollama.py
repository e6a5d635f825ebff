"""What Ollama says of the models that it has loaded."""

from dataclasses import dataclass
from typing import Any

from bridge.models.size import parameters_in

PATH = "/api/ps"


@dataclass(frozen=True, slots=True)
class LoadedModel:
    context: int | None
    """What Ollama gave it, which is seldom all that the model can hold."""
    parameters: int | None


def read(body: dict[str, Any], model: str) -> LoadedModel | None:
    entries = body.get("models")
    names = (model.lower(), f"{model.lower()}:latest")
    for entry in entries if isinstance(entries, list) else ():
        if isinstance(entry, dict) and str(entry.get("name") or entry.get("model")).lower() in names:
            context, details = entry.get("context_length"), entry.get("details")
            return LoadedModel(
                context if isinstance(context, int) and context > 0 else None,
                parameters_in(str(details.get("parameter_size"))) if isinstance(details, dict) else None,
            )
    return None
