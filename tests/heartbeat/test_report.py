import pytest

from heartbeat.judging.report import Question, read_report

CHECKLIST = "# Home\n- Is the garage door closed?\n- Pump running\n- Tell me if the freezer is too warm."


@pytest.mark.parametrize(
    ("message", "status"),
    [
        ("Is the garage door closed?", "unknown"),
        ("tell me if the freezer is too warm", "unknown"),
        (CHECKLIST, "unknown"),
        ("Pump running", "ok"),
        ("The garage door is closed, and the freezer is cold.", "ok"),
        ("", "ok"),
    ],
)
def test_an_ok_that_only_repeats_the_check_is_no_verdict(message, status):
    answer = {"checks": [{"check": "checklist", "status": "ok", "message": message}] * 3}
    (verdict,) = read_report(answer, [Question("checklist", CHECKLIST)])["checklist"]
    assert verdict.status == status


@pytest.mark.parametrize(
    ("ids", "filed"),
    [
        (["pool-checklist", "checklist"], ("checklist", "alert")),
        (["shed-pool-checklist", "shed-checklist"], ("shed-checklist", "alert")),
        (["freezer", "pool-checklist"], ("freezer", "notice")),
    ],
)
def test_a_problem_of_no_known_check_goes_to_the_prose_and_not_to_a_namesake(ids, filed):
    entries = [{"check": id_, "status": "ok"} for id_ in ids] + [
        {"check": "gate", "status": "alert", "message": "Open"}
    ]
    verdicts = read_report({"checks": entries}, [Question(id_, "Look.", name=id_) for id_ in ids])
    assert [(id_, each.status) for id_ in ids for each in verdicts[id_] if each.message] == [filed]
