"""The page on a free port of loopback, and a simulated home to show on it."""

import html
import math
import re
from dataclasses import dataclass
from random import Random

import httpx2

from bridge.history.columns import Columns, key_of, tick_of
from bridge.history.writer import Batch, Writer
from heartbeat.values.past import Point, SourceField
from heartbeat.values.reading import Source
from tests.support.brokers import PATIENCE, free_port
from tests.support.zigbee import BATTERY, LEAK, TEMPERATURE, address, binary, device, numeric

DAY = 86400
WARM_SPELLS = {-24: 5, -11: 4, -5: 4.5}
"""By how many degrees the freezer warmed up, on which day."""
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

    def record_a_month(self):
        """Before the start. The freezer was loaded three times, and the bridge was off for a day."""
        folder, end, chance = self.home.folder / "data", self.home.clock.now().timestamp(), Random(1)
        folder.mkdir(parents=True)
        writer = Writer(folder, None)
        for first_day, last_day in ((-30, -19), (-18, 0)):
            start, until, columns = end + first_day * DAY, end + last_day * DAY, {}
            for time in range(int(start), int(until), 600):
                day = (time - end) / DAY
                warmth = sum(rise * math.exp(-(((day - at) * 12) ** 2)) for at, rise in WARM_SPELLS.items())
                temperature = -18.5 + 0.6 * math.sin(day * math.tau) + chance.uniform(-0.3, 0.3) + warmth
                values = {(2, "temperature"): round(temperature, 1), (1, "leak"): False, (4, "open"): False}
                values[3, "power"] = chance.randrange(150, 2000) if day % 3 < 0.08 else 0
                values |= {(number, "battery_low"): False for number in (1, 2, 4)}
                values |= {(number, "online"): True for number in (1, 2, 3, 4)}
                for (number, name), value in values.items():
                    key = key_of(SourceField(Source("device", address(number)), name))
                    columns.setdefault(key, Columns(tick_of(time))).add(Point(time, value, time))
            writer.write(Batch(start, until, until - start, columns, {}))
        writer.close()

    async def start_home(self, web="", more=""):
        self.home.write("checks.d/freezer.yaml", FREEZER)
        await self.start(HOME + more, web)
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
