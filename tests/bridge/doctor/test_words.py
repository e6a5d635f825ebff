from dataclasses import replace
from datetime import timedelta

import pytest

from bridge.checks.definitions import define_check
from bridge.config.checks import expression
from bridge.config.models import Model
from bridge.doctor.words import behave_alike, load_sentences, sample_home, score_model
from tests.support.model import error
from tests.support.words import picked, replies, when

CASES = load_sentences(held_out=False)
FREEZER = next(case for case in CASES if case.text.endswith("freezer goes over -12"))
RULE = define_check("wanted", dict(FREEZER.answers[0].definition))


def test_the_held_out_sentences_are_no_others_and_some_are_impossible():
    held_out = load_sentences(held_out=True)
    assert len({case.text for case in CASES}) == len(CASES)
    assert (len(held_out), sum(not case.answers for case in held_out)) == (30, 6)


@pytest.mark.parametrize(
    ("change", "is_alike"),
    [
        ({"when": expression("not x <= -12")}, True),
        ({"when": expression("x > -14")}, False),
        ({"when": expression("x < -12")}, False),
        ({"when": expression("x > -12 and now().hour > 5")}, False),
        ({"for_": timedelta(minutes=5)}, False),
        ({"once": True}, False),
        ({"watch": {"x": replace(RULE.watch["x"], device="Fridge")}}, False),
    ],
)
def test_rules_are_compared_by_what_they_do(change, is_alike):
    assert behave_alike(RULE, replace(RULE, **change), sample_home().channels) == is_alike


async def test_a_rule_for_an_impossible_sentence_is_wrong_and_a_failing_server_gives_no_score(model):
    model.reply(*replies(picked(), when("Freezer|temperature above|-12")) * 2, error(401, "Bad key"))
    settings = Model(base_url=model.url, model="scripted")
    score = await score_model("main", settings, [FREEZER, replace(FREEZER, answers=()), FREEZER])
    assert [each.outcome for each in score.tried] == ["right", "wrong"]
    message = list(score.findings())[-1].message
    assert message.startswith("it stopped after 2 sentences: ")
    assert "Bad key" in message
