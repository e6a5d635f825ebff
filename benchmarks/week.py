"""A simulated week on the real bridge: `python -m benchmarks.week`.

The broker, SQLite and the HTTP client are real. The clock is injected, and the model is a script that applies fixed
thresholds to the values in the prompt. So this shows what the bridge asks, tells and spends, given a right verdict.
It shows nothing about how well a real model judges, or whether one keeps to its keys.
"""

import argparse
import asyncio
import json
import random
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

from benchmarks.week_home import CHECKLIST, CHECKS, INCIDENTS, RESTARTS, RULE_CHECKS, judge, judge_alone, readings
from bridge.models.messages import ToolSpec
from bridge.models.trimming import estimate_prompt
from tests.support.brokers import BrokerProcess
from tests.support.home import Home
from tests.support.model import ScriptedModel
from tests.support.words import picked, replies, when

MAX_TOKENS = 24_000
_DOWN_MINUTES = 5


def prompt_tokens(request):
    """Of all that was sent, the tools' schemas included, by the bridge's own estimate."""
    functions = [tool["function"] for tool in request.body.get("tools", ())]
    tools = [ToolSpec(each["name"], each.get("description", ""), each["parameters"]) for each in functions]
    return estimate_prompt(request.messages, tools)


async def turn_into_rules(home, model):
    """Returns the prompt tokens that this cost, once."""
    limits = ("co2|above|2000 ppm", "humidity|above|75%", "soil soil moisture|below|25%")
    for limit in (*limits, "temp local temperature|below|18 degrees", "watts power|outside|10|150 w"):
        model.reply(*replies(picked(), when(limit)))
    made = await home.ask("suggestion/add", checklist=True)
    assert not made["refused"], made["refused"]
    for suggestion in made["suggestions"]:
        await home.ask("suggestion/accept", id=suggestion["id"])
    tokens = sum(map(prompt_tokens, model.requests))
    model.requests.clear()
    return tokens


async def simulate(home, model, *, seed=1, report_minutes=10, small=False, rules=False):
    noise, messages, began = random.Random(seed), 0, home.clock.now()
    model.always(judge_alone if small else judge)
    if rules:
        home.write("workspace/HEARTBEAT.md", CHECKLIST)
    await home.start(f"models: {json.dumps({'main': model.config(small=small)})}\n{RULE_CHECKS if rules else CHECKS}")
    once = {"tokens_to_make_the_rules": await turn_into_rules(home, model)} if rules else {}
    for minute in range(0, 7 * 24 * 60, report_minutes):
        *others, last = [(f"zigbee2mqtt/{name}", each) for name, each in readings(minute / 60, noise).items()]
        await home.core.broker.until_subscribed()
        for topic, payload in others:
            home.core.broker.send(topic, json.dumps(payload))
        await home.publish(*last)
        messages += len(others) + 1
        if minute / 60 in RESTARTS:
            await home.restart(down_for=f"{_DOWN_MINUTES}m")
        await home.advance(began + timedelta(minutes=minute + report_minutes) - home.clock.now())
    return _score(home, began) | {
        "devices": len(readings(0, noise)),
        "messages": messages,
        "beats": len(home.results("heartbeat", trigger="schedule")),
        "model_calls": len(model.requests),
        "prompt_tokens": sum(map(prompt_tokens, model.requests)),
        **once,
    }


def _score(home, began):
    """An incident may have one alert, and one `resolved` once it has ended. All else is unwanted."""
    unwanted, told, resolved = home.notifications(), [], 0
    for incident in INCIDENTS:
        for kind, first, last in (("alert", incident.start, incident.end), ("resolved", incident.end, incident.end)):
            matching = [
                each
                for each in unwanted
                if (each["kind"], each["check"].removesuffix("-rule")) == (kind, incident.check)
                and each["key"] in (None, incident.check, f"zigbee2mqtt/{incident.device}")
                and first <= (datetime.fromisoformat(each["time"]) - began) / timedelta(hours=1) <= last + 1
            ]
            if kind == "alert":
                told.append(len(matching))
            else:
                resolved += bool(matching)
            unwanted = [each for each in unwanted if each not in matching[:1]]
    return {"incidents": len(INCIDENTS), "told_once": told.count(1), "resolved": resolved, "unwanted": unwanted}


async def main(seed, small, rules):
    with tempfile.TemporaryDirectory() as folder:
        broker, model = BrokerProcess(Path(folder, "broker")).start(), ScriptedModel().start()
        home = Home(Path(folder, "home"), broker)
        try:
            week = await simulate(home, model, seed=seed, small=small, rules=rules)
        finally:
            await home.stop()
            model.stop()
            broker.close()
    print(json.dumps(week, indent=2))
    most_tokens = 0 if rules else MAX_TOKENS
    return week["told_once"] == week["incidents"] and not week["unwanted"] and week["prompt_tokens"] <= most_tokens


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="of the sensors' noise")
    parser.add_argument("--small", action="store_true", help="a small model: no tool calls, and one check a call")
    parser.add_argument("--rules", action="store_true", help="first turn the judged checks into rules")
    arguments = parser.parse_args()
    raise SystemExit(not asyncio.run(main(arguments.seed, arguments.small, arguments.rules)))
