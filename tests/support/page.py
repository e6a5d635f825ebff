"""The page on a free port of loopback, and a simulated home to show on it."""

import html
import math
import re
from dataclasses import dataclass

import httpx2

from tests.support.brokers import PATIENCE, free_port
from tests.support.zigbee import BATTERY, LEAK, TEMPERATURE, binary, device, numeric

DEVICES = [
    device(1, "Kitchen sink", LEAK, BATTERY),
    device(2, "Freezer", TEMPERATURE, BATTERY),
    device(3, "Washer", numeric("power", "W")),
    device(4, "Back door", binary("contact", on=False, off=True), BATTERY),
]
HOME = """
devices: {zigbee2mqtt: z}
jobs:
  bins: {name: Bins, schedule: "0 19 * * *", message: Bins go out tonight.}
heartbeat:
  tasks:
    - {name: Back door, watch: {door: {type: open, device: Back door}}, when: door, message: The back door is open.}
    - name: Leak
      watch: {sensors: {type: leak}}
      for_each: sensors
      when: value
      priority: urgent
      message: "Water at {{ label }}!"
"""
FREEZER = """\
name: Freezer
watch:
  temp: {type: temperature, device: Freezer}
when: temp > -12
for: 10m
message: The freezer is at {{ temp }} °C.
"""


@dataclass
class Answer:
    status: int
    html: str
    headers: httpx2.Headers

    @property
    def text(self):
        """What a reader sees."""
        return " ".join(html.unescape(re.sub(r"<[^>]*>", "", self.html)).split())


class Site:
    """It asks as a browser on the page would."""

    def __init__(self, home):
        self.home = home
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.cookies = httpx2.Cookies()

    def config(self, more=""):
        return f"web: {{port: {self.port}, {more}}}\n"

    async def start(self, config="", web=""):
        await self.home.start(self.config(web) + config)
        return self

    async def start_home(self, web=""):
        self.home.write("checks.d/freezer.yaml", FREEZER)
        await self.start(HOME, web)
        await self.home.publish("z/bridge/devices", DEVICES, retain=True)
        await self.home.until(lambda: len(list(self.home.features.devices.inventory)) == len(DEVICES))
        await self.report()
        return self

    async def report(self, temperature=-18):
        await self.home.publish("z/Kitchen sink", {"water_leak": False, "battery": 90})
        await self.home.publish("z/Freezer", {"temperature": temperature, "battery": 70})
        await self.home.publish("z/Washer", {"power": 0})
        await self.home.publish("z/Back door", {"contact": True, "battery": 55})

    async def live_a_day(self):
        """The freezer is above -12 once, for an hour, and above -16 once more."""
        for step in range(48):
            warmth = {20: 7.5, 21: 8, 36: 4, 37: 3.5}.get(step, 0.8 * math.sin(step * 1.3))
            await self.home.publish("z/Freezer", {"temperature": round(-18 + warmth, 1)})
            await self.home.advance("30m")
        await self.report()

    async def get(self, path="/", **headers):
        return await self.send("GET", path, headers=headers)

    async def post(self, path, headers=None, **form):
        return await self.send("POST", path, data=form, headers={"origin": self.url} if headers is None else headers)

    async def send(self, method, path, source="127.0.0.1", **options):
        transport = httpx2.AsyncHTTPTransport(local_address=source, verify=False)
        async with httpx2.AsyncClient(transport=transport, cookies=self.cookies, timeout=PATIENCE) as client:
            response = await client.request(method, self.url + path, **options)
        self.cookies.update(response.cookies)
        await self.home.settle()
        return Answer(response.status_code, response.text, response.headers)
