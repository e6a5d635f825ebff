"""Some libraries take most of a second and tens of megabytes to import, so they wait until they are needed."""

import asyncio
import importlib
from types import ModuleType

_loaded: dict[str, ModuleType] = {}


async def load(name: str) -> ModuleType:
    """Imports off the event loop, so that no slot waits for it."""
    if name not in _loaded:
        _loaded[name] = await asyncio.to_thread(importlib.import_module, name)
    return _loaded[name]
