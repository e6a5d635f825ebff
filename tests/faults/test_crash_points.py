"""Crashes in windows that are too narrow for a random kill to hit often."""

import signal
import sys

from tests.support.brokers import PATIENCE, eventually

BEFORE_THE_ANSWER_IS_STORED = """
import os
from bridge.cli import main
from bridge.operations.table import Transactions
Transactions.finish = lambda *_: os.kill(os.getpid(), 9)
main()
"""


def test_a_one_shot_whose_request_met_a_crash_is_not_added_again_after_it_ran(installation, broker):
    client, command = broker.client(), installation.command
    request = {"id": "fan", "schedule": "in 1s", "publish": {"topic": "fan/set", "payload": "ON"}, "transaction": 1}
    installation.command = [sys.executable, "-c", BEFORE_THE_ANSWER_IS_STORED]
    installation.start("allow: {publish: fan/set}")
    client.publish("bridge/request/job/add", request)
    assert installation.process.wait(PATIENCE) == -signal.SIGKILL

    installation.command = command
    installation.start()
    client.wait("job/fan/result", status="ok")
    eventually(lambda: client.request("job/list")["data"]["total"] == 0)
    assert client.request("job/add", **request)["status"] == "ok"
    eventually(lambda: client.request("job/list")["data"]["total"] == 0)
    assert client.on("/fan/set") == ["ON"]
