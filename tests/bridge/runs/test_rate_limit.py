async def test_jobs_that_start_each_other_come_to_an_end(home):
    await home.start("""
        jobs:
          a: {schedule: '@yearly', publish: {topic: heartbeat2mqtt/job/b/set, payload: run}}
          b: {schedule: '@yearly', publish: {topic: heartbeat2mqtt/job/c/set, payload: run}}
          c: {schedule: '@yearly', publish: {topic: heartbeat2mqtt/job/a/set, payload: run}}
    """)
    await home.core.broker.until_subscribed()
    await home.ask("job/run", id="a")
    (skipped,) = await home.until(lambda: home.results(status="skipped"))
    await home.settle()
    assert "rate limit" in skipped["reason"]
    assert len(home.results(status="ok")) == 30
