"""The manual's example of an adapter, as a process beside the real bridge."""

import re
import subprocess
import sys

from tests.support.answering import PICTURE, alert_of, answerable_home
from tests.support.process import ROOT
from tests.support.receivers import Receiver


async def test_it_shows_an_alert_with_its_picture_and_presses_its_button(home, broker, tmp_path):
    [code] = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/adapters.md").read_text(encoding="utf-8"))
    command = [sys.executable, "-u", "-c", code.replace("1883", str(broker.port))]
    screen, picture = tmp_path / "screen", tmp_path / "picture.jpg"
    with (
        Receiver() as camera,
        screen.open("w") as output,
        subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, stdout=output, bufsize=0) as adapter,
    ):
        try:
            camera.body = PICTURE
            more = f"homeassistant: {{url: '{camera.url}', token: sesame99}}"
            config = answerable_home(
                "{}, terminal: {require_receipt: true}", more, image="camera.a", deliver="terminal"
            )
            await home.start(config)
            await home.until(lambda: "Listening." in screen.read_text())
            await home.publish("sink", "ON")
            await home.until(lambda: picture.exists() and picture.read_bytes() == PICTURE)
            adapter.stdin.write(b"ack\n")
            await home.until(lambda: "Acknowledged by Ann." in screen.read_text())
        finally:
            adapter.kill()
    assert "Water under the sink! [ack: Acknowledge] [1: Close it]" in screen.read_text()
    assert (await alert_of(home))["acknowledged"]
    assert home.core.notifications.progress(home.notifications(kind="alert")[0]["id"]) == "delivered"
