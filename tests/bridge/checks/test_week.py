from benchmarks.week import MAX_TOKENS, simulate


async def test_in_a_week_each_incident_is_told_once_and_nothing_else_is(home, model):
    week = await simulate(home, model, report_minutes=30)
    assert (week["devices"], week["told_once"], week["unwanted"]) == (40, 10, [])
    assert 0 < week["prompt_tokens"] <= MAX_TOKENS
