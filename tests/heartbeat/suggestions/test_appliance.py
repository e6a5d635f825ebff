import pytest

from heartbeat.suggestions.appliance import Thresholds, fit

HOUR = 60


def readings(*steps):
    """Each step is watts, and the minutes for which they hold."""
    time, found = 0, []
    for watts, minutes in steps:
        found.append((time, watts))
        time += minutes * 60
    return [*found, (time, None)]


def wash(standby=1, pause=0, peak=2000):
    return [(peak, 15), (standby, pause), (peak / 10, 30), (standby, 20 * HOUR)]


def test_the_wait_outlasts_the_longest_pause_within_a_cycle():
    thresholds = fit(readings(*wash(), *wash(pause=16), *wash(pause=4)))
    assert (thresholds.idle_minutes, thresholds.cycles) == (21, 3)


def test_a_machine_that_never_pauses_is_told_of_soon():
    assert fit(readings(*wash() * 3)).idle_minutes == 3


def test_the_stop_between_two_loads_is_no_pause():
    thresholds = fit(readings(*[(2000, 50), (1, 12), (2000, 50), (1, 20 * HOUR)] * 2))
    assert (thresholds.idle_minutes, thresholds.cycles) == (3, 4)


def test_idle_lies_above_a_high_standby_even_before_any_cycle():
    assert fit(readings((9, 24 * HOUR))) == Thresholds(idle_watts=15)
    assert fit(readings(*wash(standby=9) * 3)).idle_watts == 15


def test_a_small_machine_counts_as_running_below_the_general_limit():
    assert fit(readings(*wash(peak=90) * 3)).running_watts == 45


@pytest.mark.parametrize("steps", [[], [(25, 40)], [(200, 48 * HOUR)], [(None, 48 * HOUR)]])
def test_a_history_that_shows_no_standby_gives_the_general_limits(steps):
    assert fit(readings(*steps)) == Thresholds()
