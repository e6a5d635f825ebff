from datetime import timedelta

from bridge.util.problems import Problem, Problems
from tests.support.clock import FakeClock


def test_a_problem_keeps_its_start_and_only_changes_are_signalled():
    clock, seen = FakeClock(), []
    problems, began = Problems(clock), clock.now()
    problems.changed.connect(lambda: seen.append([each.message for each in problems]))
    problems.report("broker", "refused", grace=True)
    clock.jump(timedelta(minutes=1))
    problems.report("broker", "refused", grace=True)
    problems.report("broker", "silent", grace=True)
    assert problems.get("broker") == Problem("broker", "silent", began, grace=True)
    problems.clear("broker")
    problems.clear("broker")
    assert seen == [["refused"], ["silent"], []]
