from dataclasses import replace
from datetime import timedelta

import pytest

from bridge.config.checks import expression
from bridge.doctor.behaviour import behave_alike
from bridge.doctor.words import channels, load_sentences, score_words
from bridge.models.errors import ModelError

CASES = load_sentences(held_out=False)
FREEZER = next(case for case in CASES if case.text == "let me know if the freezer gets warmer than minus 15")


def test_a_third_is_held_out_and_a_quarter_is_impossible():
    assert (len(CASES), len(load_sentences(held_out=True))) == (123, 41)
    assert sum(case.rule is None for case in CASES) == 32


@pytest.mark.parametrize(
    ("change", "is_alike"),
    [
        ({"when": expression("not x <= -15")}, True),
        ({"when": expression("x > -14")}, False),
        ({"when": expression("x < -15")}, False),
        ({"when": expression("x > -15 and now().hour > 5")}, False),
        ({"for_": timedelta(minutes=5)}, False),
        ({"once": True}, False),
        ({"watch": {"x": replace(FREEZER.rule.watch["x"], device="Fridge")}}, False),
    ],
)
def test_rules_are_compared_by_what_they_do(change, is_alike):
    assert behave_alike(FREEZER.rule, replace(FREEZER.rule, **change), channels()) == is_alike


async def test_a_rule_for_an_impossible_sentence_is_wrong_and_a_failing_server_gives_no_score():
    answers = [{"alert": [{"n": 1, "is": "above"}]}] * 2

    async def ask(*_):
        if not answers:
            raise ModelError("down", "no connection")
        return answers.pop()

    score = await score_words("main", ask, [FREEZER, replace(FREEZER, rule=None), FREEZER])
    assert [each.outcome for each in score.tried] == ["right", "wrong"]
    assert list(score.findings())[-1].message == "it stopped after 2 sentences: no connection"
