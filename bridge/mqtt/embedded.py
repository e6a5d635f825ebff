"""A broker inside the bridge, so that a first run needs nothing else."""

import errno
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from bridge.config.settings import Mqtt
from bridge.util import lazy


class PortUnusable(Exception):
    def __init__(self, problem: str, fix: str | None = None) -> None:
        super().__init__(f"{problem}. {fix}" if fix else f"{problem}.")
        self.problem = problem
        self.fix = fix


@asynccontextmanager
async def embedded_broker(settings: Mqtt) -> AsyncIterator[None]:
    host, port = settings.address
    address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise PortUnusable(f"The embedded broker cannot listen on {address}: {error.strerror}") from None
        raise PortUnusable(
            f"Port {port} is taken, most likely by a broker that already runs here",
            f"To use that broker, put this into config.yaml:\n\n  mqtt:\n    url: mqtt://{address}\n\n"
            f"Or give the embedded broker another port: url: embedded://{host}:{port + 1}",
        ) from None
    amqtt = await lazy.load("amqtt.broker")
    broker = amqtt.Broker(
        {
            "listeners": {"default": {"type": "tcp", "bind": address}},
            "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
        }
    )
    await broker.start()
    try:
        yield
    finally:
        await broker.shutdown()
