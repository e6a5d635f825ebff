"""The short campaign. `script/faults` is the long one."""

import os
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

from tests.faults.campaign import Campaign
from tests.faults.checker import Heard, violations
from tests.faults.faults import FAULTS, broker_restart, plan
from tests.faults.host import FAKETIME

HOMES = 3


@pytest.fixture(autouse=True)
def faketime(mosquitto):
    if not FAKETIME:
        if os.environ.get("CI"):
            pytest.fail("CI must have libfaketime")
        pytest.skip("needs Linux and libfaketime")


def test_nothing_is_lost_or_done_twice_under_any_fault(tmp_path):
    faults = plan(Random(1), len(FAULTS))
    assert set(faults) == set(FAULTS)

    def run(home):
        return Campaign(tmp_path / str(home), seed=home).run(faults[home::HOMES])

    with ThreadPoolExecutor(HOMES) as pool:
        homes = list(pool.map(run, range(HOMES)))
    found = [text for evidence in homes for text in violations(evidence)]
    assert not found, "\n".join(found)
    assert {each.cause for evidence in homes for each in evidence.exits} == {"SIGKILL", "SIGTERM"}
    assert all(evidence.commands and evidence.scripts for evidence in homes)
    heard = [Heard(evidence.acknowledged) for evidence in homes]
    assert {"ok", "error", "missed"} <= {result["status"] for each in heard for result in each.results.values()}


def test_the_checker_fails_a_bridge_without_its_outbox(tmp_path):
    campaign = Campaign(tmp_path, seed=1, launcher_arguments=["--without-outbox"])
    found = violations(campaign.run([broker_restart] * 3))  # a bridge that is killed in the outage may lose no slot
    assert any(text.startswith("slots: cron-message has 0 results") for text in found), found
