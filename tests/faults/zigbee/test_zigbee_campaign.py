"""The short campaign on the real Zigbee2MQTT. `script/faults --zigbee2mqtt` runs the long one."""

from concurrent.futures import ThreadPoolExecutor
from random import Random

from tests.faults.zigbee.campaign import Campaign
from tests.faults.zigbee.checker import TOLD, Audit
from tests.faults.zigbee.faults import FAULTS, plan
from tests.faults.zigbee.timeline import timeline

HOMES = 4


def test_each_alarm_or_the_blindness_is_told_under_any_fault(zigbee2mqtt_installed, tmp_path):
    faults = plan(Random(1), len(FAULTS))
    assert set(faults) == set(FAULTS)

    def run(home):
        evidence = Campaign(tmp_path / str(home), seed=home, persistent=home % 2 == 0).run(faults[home::HOMES])
        (tmp_path / str(home) / "timeline.txt").write_text(timeline(evidence))
        return Audit(evidence)

    with ThreadPoolExecutor(HOMES) as pool:
        audits = list(pool.map(run, range(HOMES)))
    found = [f"{tmp_path / str(home)}: {each}" for home, audit in enumerate(audits) for each in audit.violations]
    assert not found, "\n".join(found)
    assert all(audit.outcomes[TOLD] for audit in audits)
