import pytest

from tests.faults.checkins.campaign import FAULTS, Campaign, kill
from tests.faults.checkins.checker import Count, Evidence, violations
from tests.faults.test_campaign import faketime  # noqa: F401


def test_no_check_in_that_got_ok_is_lost_under_any_fault(tmp_path):
    evidence = Campaign(tmp_path, seed=1).run(FAULTS)
    assert violations(evidence) == []
    assert evidence.confirmed_hooks


def test_the_checker_fails_a_bridge_that_answers_before_it_saves(tmp_path):
    evidence = Campaign(tmp_path, seed=1, launcher_arguments=["--with-late-saving"]).run([kill])
    assert any(text.startswith("lost") for text in violations(evidence))


@pytest.mark.parametrize(
    ("evidence", "kind"),
    [
        (Evidence([Count("kill", "a", 3, [1, 2], 1, 2)]), "lost"),
        (Evidence([Count("kill", "a", 3, [1, 3], 2, 2)]), "lost"),
        (Evidence([Count("kill", "a", 3, [1, 2], 4, 3)]), "twice"),
        (Evidence(confirmed_hooks=["hook 1", "hook 2"], told={"hook 1"}), "untold"),
    ],
)
def test_the_checker_finds_each_kind_of_violation(evidence, kind):
    assert [text.partition(":")[0] for text in violations(evidence)] == [kind]
