"""A real model server from tests/rigs/model, on loopback."""

import os
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import pytest

from tests.support.brokers import eventually, free_port

OPT_IN = pytest.mark.skipif(not os.environ.get("MODEL_RIG"), reason="set MODEL_RIG=1 to install and use a real model")

SERVE = Path(__file__).parents[1] / "rigs/model/serve"
SECONDS_TO_INSTALL = 1800
SECONDS_TO_ANSWER = 600


@contextmanager
def served(rig, model):
    """An HTTP client for it."""
    port = free_port()
    process = subprocess.Popen([SERVE, rig], env=os.environ | {"PORT": str(port)})

    def has_the_model():
        assert process.poll() is None, "the rig ended"
        with suppress(httpx2.TransportError):
            return model in client.get("/v1/models").text

    try:
        with httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=SECONDS_TO_ANSWER, trust_env=False) as client:
            eventually(has_the_model, rig, SECONDS_TO_INSTALL)
            yield client
    finally:
        process.terminate()
        process.wait()
