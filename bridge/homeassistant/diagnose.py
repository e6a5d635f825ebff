"""What `doctor` says about Home Assistant."""

import asyncio
from fnmatch import fnmatchcase

from bridge.config.load import Config
from bridge.homeassistant.connection import ApiConnection, TokenRefused, connect
from bridge.util.diagnosis import Diagnosis
from cron.run import RunError
from heartbeat.kinds.entity import EntityWatch

SUBJECT = "Home Assistant"
TIMEOUT_SECONDS = 30


async def diagnose(config: Config) -> list[Diagnosis]:
    settings, named = config.homeassistant, _named_entities(config)
    if not settings.url:
        if named or config.allow.actions or any(job.action for job in config.jobs.values()):
            message = "config.yaml names entities or actions, but not where Home Assistant is"
            return [Diagnosis(SUBJECT, "error", message, "Set homeassistant.url and homeassistant.token.")]
        return []
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS), connect(settings) as connection:
            signed_in = Diagnosis(SUBJECT, "ok", f"version {connection.version} took the token")
            return [signed_in, *await _mqtt_findings(connection, config), *await _entity_findings(connection, named)]
    except TokenRefused as error:
        fix = "Make a long-lived access token in your Home Assistant profile, under Security."
        return [Diagnosis(SUBJECT, "error", str(error), fix)]
    except (RunError, TimeoutError) as error:
        fix = "Set homeassistant.url to the address that a browser on this host would use, with its port."
        return [Diagnosis(SUBJECT, "error", str(error) or f"no answer within {TIMEOUT_SECONDS}s", fix)]


def _named_entities(config: Config) -> list[str]:
    named = {*config.allow.entities, *config.allow.control}
    for job in config.jobs.values():
        named.update(job.action.entities if job.action else ())
        checks = job.heartbeat.tasks if job.heartbeat else ()
        for watches in (job.watch, *(check.watch for check in checks)):
            named.update(
                name for watch in watches.values() if isinstance(watch, EntityWatch) for name in watch.patterns
            )
    return sorted(named)


async def _mqtt_findings(connection: ApiConnection, config: Config) -> list[Diagnosis]:
    if not config.homeassistant.discovery or "mqtt" in (await connection.command("get_config"))["components"]:
        return []
    fix = "Add the MQTT integration, with the bridge's broker."
    return [Diagnosis(SUBJECT, "warning", "it has no MQTT integration, so the bridge's devices will not appear", fix)]


async def _entity_findings(connection: ApiConnection, named: list[str]) -> list[Diagnosis]:
    states = await connection.states(named)
    return [
        Diagnosis(SUBJECT, "warning", f"no entity fits {pattern}", "Look up its id under Settings, Entities.")
        for pattern in named
        if not any(fnmatchcase(entity, pattern) for entity in states)
    ]
