from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.faults.answers.campaign import FAULTS, Campaign, sigterm
from tests.faults.answers.checker import Evidence, Incident, Outage, figures, violations
from tests.faults.evidence import Packet
from tests.faults.test_campaign import faketime  # noqa: F401

HOMES = 2


def test_no_press_acts_twice_or_is_lost_under_any_fault(tmp_path, ntfy):
    with ThreadPoolExecutor(HOMES) as pool:
        homes = list(pool.map(lambda n: Campaign(tmp_path / str(n), seed=n).run(FAULTS[n::HOMES]), range(HOMES)))
    assert [text for evidence in homes for text in violations(evidence)] == []
    assert all(figures(evidence)["alerts that were acknowledged"] and evidence.commands for evidence in homes)


def test_the_checker_fails_a_bridge_that_confirms_a_press_before_it_acts(tmp_path, ntfy):
    evidence = Campaign(tmp_path / "home", 1, launcher_arguments=["--with-late-answers"], patience=0.5).run([sigterm])
    assert any(text.startswith("lost") and "telegram" in text for text in violations(evidence))


def incident(**facts):
    return Incident("a0", "Incident <1>.", "ntfy", "kill", **facts)


def result(job, status):
    return Packet(f"job/{job}/result", {"job": job, "status": status})


@pytest.mark.parametrize(
    ("evidence", "kinds"),
    [
        (Evidence([incident(orders=2)], commands=["Incident <1>."]), []),
        (Evidence([incident(orders=2)], commands=["Incident <1>."] * 2), ["twice"]),
        (Evidence([incident(orders=1, disk_was_full=True)], commands=["Incident <1>."] * 2), ["twice"]),
        (Evidence([incident(orders=1)], acknowledged=[result("close-a0", "interrupted")]), []),
        (Evidence([incident(orders=1)], acknowledged=[result("close-a1", "interrupted")]), ["lost"]),
        (Evidence([incident(orders=1, results_before=1)], acknowledged=[result("close-a0", "error")]), ["lost"]),
        (Evidence([incident(answers=1, disk_was_full=True)]), ["lost"]),
        (Evidence([incident(answers=1, acknowledged=True)]), ["stale"]),
        (Evidence([incident(acknowledged_again=True)]), ["twice"]),
        (Evidence([incident()], commands=["Incident <1>."]), ["unasked"]),
        (Evidence(outages=[Outage("ntfy", "Incident <1>.", made_up=True)]), ["outage"] * 2),
    ],
)
def test_the_checker_finds_each_kind_of_violation(evidence, kinds):
    assert [text.partition(":")[0] for text in violations(evidence)] == kinds
