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
