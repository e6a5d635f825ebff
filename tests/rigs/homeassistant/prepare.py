"""The steps of `rig` that need Home Assistant's own Python."""

import asyncio
import json
import shutil
import sys
from pathlib import Path

import aiohttp

URL = "http://127.0.0.1:18123"


def requirements() -> None:
    """Print what Home Assistant would otherwise install while it starts."""
    from homeassistant import bootstrap

    root = Path(bootstrap.__file__).parent / "components"
    todo = [*bootstrap.DEFAULT_INTEGRATIONS, *bootstrap.CORE_INTEGRATIONS]
    todo += [
        "mqtt",
        "recorder",
        "history",
        "logbook",
        "isal",
        "mobile_app",
        "local_calendar",
        "template",
        "assist_satellite",
    ]
    seen, pins = set(), set()
    while todo:
        if (domain := todo.pop()) not in seen:
            seen.add(domain)
            manifest = json.loads((root / domain / "manifest.json").read_text())
            pins.update(manifest.get("requirements", []))
            todo += manifest.get("dependencies", []) + manifest.get("after_dependencies", [])
    print("\n".join(sorted(pins)))


def seed(home: str) -> None:
    """Write the config. An `http:` block in YAML is only a five-minute trial, so seed its store."""
    from homeassistant.components.http import config as http

    config = Path(home, "config")
    (config / ".storage").mkdir(parents=True)
    (config / "configuration.yaml").write_text(Path(__file__).with_name("configuration.yaml").read_text())
    shutil.copytree(Path(__file__).with_name("custom_components"), config / "custom_components")
    (config / "automations.yaml").write_text("[]\n")
    (config / "scripts.yaml").write_text("{}\n")
    stable = http.HTTP_STORAGE_SCHEMA({"server_host": ["127.0.0.1"], "server_port": 18123})
    stable.update(created_at="2026-01-01T00:00:00+00:00", error=None, error_message=None)
    store = {
        "version": http.STORAGE_VERSION,
        "minor_version": http.STORAGE_MINOR_VERSION,
        "key": "http",
        "data": {"stable": stable, "pending": None, "yaml_migration_done": True},
    }
    (config / ".storage/http").write_text(json.dumps(store))


async def _onboard(token_file: Path) -> None:
    async with asyncio.timeout(180), aiohttp.ClientSession(URL, raise_for_status=True) as web:

        async def call(method, path, **options):
            async with web.request(method, path, **options) as response:
                return await response.json()

        async def until(path, holds):
            while True:
                try:
                    if holds(await call("GET", path)):
                        return
                except aiohttp.ClientError:
                    pass
                await asyncio.sleep(0.2)

        async def command(token, **message):
            async with web.ws_connect("/api/websocket") as socket:
                for outgoing in ({"type": "auth", "access_token": token}, {"id": 1, **message}):
                    await socket.receive_json()
                    await socket.send_json(outgoing)
                return (await socket.receive_json())["result"]

        if not token_file.exists():
            await until("/api/onboarding", bool)
            client = {"client_id": URL + "/"}
            owner = {"name": "Test", "username": "test", "password": "test-password", "language": "en"}
            code = (await call("POST", "/api/onboarding/users", json=client | owner))["auth_code"]
            grant = await call("POST", "/auth/token", data=client | {"grant_type": "authorization_code", "code": code})
            token_file.write_text(
                await command(
                    grant["access_token"], type="auth/long_lived_access_token", client_name="e2e", lifespan=365
                )
            )
        token = token_file.read_text()
        web.headers["Authorization"] = f"Bearer {token}"
        await until("/api/config", lambda config: config["state"] == "RUNNING")

        entries, flows = "/api/config/config_entries/entry", "/api/config/config_entries/flow"
        if not await call("GET", f"{entries}?domain=mqtt"):
            flow = await call("POST", flows, json={"handler": "mqtt"})
            other = {"set_client_cert": False, "set_ca_cert": "off", "transport": "tcp"}
            broker = {"broker": "127.0.0.1", "port": 18831, "protocol": "5", "other_settings": other}
            await call("POST", f"{flows}/{flow['flow_id']}", json=broker)
            for entry in await call("GET", entries):
                if entry["domain"] in ("marketplace", "analytics"):  # they add themselves and want the internet
                    await command(token, type="config_entries/disable", entry_id=entry["entry_id"], disabled_by="user")
        await until(f"{entries}?domain=mqtt", lambda found: found and found[0]["state"] == "loaded")


def onboard(home: str) -> None:
    """Wait until it runs; on the first start, create the owner, a token and the MQTT entry."""
    asyncio.run(_onboard(Path(home, "token")))


{"requirements": requirements, "seed": seed, "onboard": onboard}[sys.argv[1]](*sys.argv[2:])
