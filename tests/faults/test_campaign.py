"""The short campaigns. `script/faults` runs the long ones."""

import os
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

from tests.faults.campaign import Campaign
from tests.faults.checker import Heard, violations
from tests.faults.faults import FAULTS, broker_restart, plan
from tests.faults.host import FAKETIME
from tests.faults.sensing import campaign as sensing
from tests.faults.sensing import faults as sensing_faults
from tests.faults.sensing.checker import TOLD, Audit

HOMES = 3
SENSING_VERSIONS = ["3.1.1", "5"] * 2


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


def test_each_incident_is_told_once_under_any_fault(tmp_path):
    faults = Random(1).sample(sensing_faults.FAULTS, len(sensing_faults.FAULTS))

    def run(home):
        campaign = sensing.Campaign(tmp_path / str(home), seed=home, version=SENSING_VERSIONS[home])
        return Audit(campaign.run(faults[home :: len(SENSING_VERSIONS)]))

    with ThreadPoolExecutor(len(SENSING_VERSIONS)) as pool:
        audits = list(pool.map(run, range(len(SENSING_VERSIONS))))
    found = [str(each) for audit in audits for each in audit.violations]
    assert not found, "\n".join(found)
    assert all(audit.outcomes[TOLD] > audit.outcomes.total() / 2 for audit in audits)


def test_the_checker_fails_a_bridge_without_its_session(tmp_path):
    campaign = sensing.Campaign(tmp_path, seed=1, patience=1, launcher_arguments=["--without-session"])
    found = list(map(str, Audit(campaign.run([sensing_faults.restart])).violations))
    assert any(text.startswith("untold") and "QoS 1" in text for text in found), found
