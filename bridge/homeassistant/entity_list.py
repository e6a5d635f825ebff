"""The request `entity/list`: Home Assistant's entities by name, to choose from."""

from bridge.config import rules
from bridge.config.current import CurrentConfig
from bridge.config.permissions import Refused
from bridge.config.sections import keys, list_of
from bridge.homeassistant.connection import connect
from bridge.operations.table import Data, Request

MAX_LISTED = 3000
LIST_RULE = keys({"domains": list_of(rules.identifier)})


async def list_entities(current_config: CurrentConfig, request: Request) -> Data:
    """Lists for anybody but the owner only what `allow` lets them read."""
    settings, states = current_config.config.homeassistant, {}
    if settings.url:
        async with connect(settings) as connection:
            states = await connection.states([f"{each}.*" for each in request.body.get("domains") or ["*"]])
    entities = [
        {"id": entity, "name": str(state.get("a", {}).get("friendly_name") or entity)}
        for entity, state in sorted(states.items())
        if request.by_owner or _may_read(current_config, entity)
    ]
    return {"entities": current_config.redact.data(entities[:MAX_LISTED])}


def _may_read(current_config: CurrentConfig, entity: str) -> bool:
    try:
        current_config.permissions.check_entity(entity)
    except Refused:
        return False
    return True
