import pytest

from bridge.operations.table import RequestError

CONFIG = "jobs: {bins: {schedule: every 1h, message: Bins}}"


@pytest.mark.parametrize(
    ("name", "body", "code"),
    [
        ("job/gte", {}, "not_found"),
        ("job/get", {"id": "bin"}, "not_found"),
        ("job/get", {"di": "bins"}, "invalid"),
        ("job/add", {"schedule": "would grant it", "message": "x"}, "invalid"),
        ("job/add", {"schedule": "every 1h", "publish": {"topic": "lamp/set"}}, "refused"),
        ("job/add", {"heartbeat": {}}, "refused"),
        ("job/remove", {"id": "bins"}, "refused"),
    ],
)
async def test_an_error_has_a_code(home, name, body, code):
    await home.start(CONFIG)
    assert (await home.respond(name, **body))["code"] == code
    with pytest.raises(RequestError) as raised:
        await home.core.operations.call(name, body)
    assert raised.value.code == code


async def test_a_good_response_has_no_code(home):
    await home.start(CONFIG)
    assert (await home.respond("job/get", id="bins", transaction=None)).keys() == {"status", "data", "transaction"}
