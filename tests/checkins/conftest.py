import asyncio
from typing import NamedTuple

import pytest

from tests.support.brokers import free_port

KEY = "k3y-of_the-Test"


class Answer(NamedTuple):
    status: int
    text: str


class Jobs:
    """Jobs that call a home's port with the real curl."""

    key = KEY

    def __init__(self, home):
        self.home, self.port = home, free_port()
        self.section = f"checkins: {{key: {KEY}, port: {self.port}}}\n"

    async def start(self, timing=None, more=""):
        """With `timing`, the check `backup` watches that name."""
        check = f"{{name: backup, watch: {{job: {{checkin: backup, {timing}}}}}, when: job.down}}"
        await self.home.start(self.section + ("" if timing is None else f"heartbeat: {{tasks: [{check}]}}\n") + more)
        await self.home.advance("1s")

    async def curl(self, path, *options):
        url = f"http://127.0.0.1:{self.port}{path.replace('KEY', KEY)}"
        command = ["curl", "-sS", "--noproxy", "*", "-m", "30", "-w", "%{http_code}", *options, url]
        process = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE)
        output = (await process.communicate())[0].decode()
        await self.home.settle()
        return Answer(int(output[-3:]), output[:-3])

    async def ping(self, end="", *options):
        assert await self.curl(f"/ping/KEY/backup{end}", *options) == (200, "OK")

    async def listed(self, name="backup"):
        [found] = (each for each in (await self.home.ask("checkin/list"))["checkins"] if each["name"] == name)
        return found

    async def standing(self):
        """Returns its status and `down`, as its check sees them."""
        [seen] = (await self.home.ask("value/list", id="backup"))["values"]
        return seen["value"]["status"], seen["value"]["down"]

    def told(self):
        return [each["kind"] for each in self.home.notifications()]

    def state(self):
        return self.home.features.checks.state_of("backup")["status"]


@pytest.fixture
def jobs(home):
    return Jobs(home)
