import hashlib
import hmac

from tests.support.brokers import free_port
from tests.support.receivers import delivery, say


async def test_a_webhook_gets_the_notification_with_a_key_and_a_signature(home, receiver):
    await home.start(f"channels: {{hook: {{webhook: '{receiver.url}/in?a=1', secret: sesame, token: abc123}}}}")
    await say(home, "Grüße <b>", "hook:ann")
    [request], [notification] = receiver.requests, home.notifications()
    assert (request.path, request.json) == ("/in?a=1", notification)
    assert request.headers["Idempotency-Key"] == notification["id"]
    assert request.headers["Authorization"] == "Bearer abc123"
    signature = hmac.new(b"sesame", request.body, hashlib.sha256).hexdigest()
    assert request.headers["X-Hub-Signature-256"] == f"sha256={signature}"


async def test_a_recipient_stays_in_its_place_in_a_webhook(home, receiver):
    await home.start(f"channels: {{hook: {{webhook: '{receiver.url}/in/{{to}}/x?a=1'}}}}")
    await say(home, "Hi", "hook:../admin?a=2#")
    dots = await say(home, "Hi", "hook:..")
    assert [request.path for request in receiver.requests] == ["/in/..%2Fadmin%3Fa%3D2%23/x?a=1"]
    assert "X-Hub-Signature-256" not in receiver.requests[0].headers
    assert await delivery(home, dots) == ("failed", "a recipient cannot be only dots")


async def test_a_redirect_is_not_followed(home, receiver, other):
    receiver.status, receiver.headers = 307, {"Location": other.url}
    await home.start(f"channels: {{hook: {{webhook: '{receiver.url}'}}}}")
    job = await say(home, "Hi", "hook")
    assert "redirects are not followed" in (await delivery(home, job))[1]
    assert other.requests == []


async def test_a_closed_port_is_named_as_the_cause(home):
    await home.start(f"channels: {{hook: {{webhook: 'http://127.0.0.1:{free_port()}/in'}}}}")
    status, error = await delivery(home, await say(home, "Hi", "hook"))
    assert status == "pending"
    assert "Connection refused" in error


async def test_bluebubbles_takes_an_address_or_a_chat(home, receiver):
    await home.start(f"channels: {{imessage: {{bluebubbles: '{receiver.url}/', password: 'a&b c'}}}}")
    await say(home, "Hi", ["imessage:+15551234567", "imessage:iMessage;+;chat42"])
    assert {request.path for request in receiver.requests} == {"/api/v1/message/text?password=a%26b+c"}
    assert receiver.taken("chatGuid") == ["iMessage;-;+15551234567", "iMessage;+;chat42"]
    assert len(set(receiver.taken("tempGuid"))) == 2


async def test_a_secret_default_recipient_is_used_but_not_published(home, receiver):
    home.write("secrets.yaml", "phone: '+15551234567'")
    await home.start(f"channels: {{imessage: {{bluebubbles: '{receiver.url}', password: pw, to: !secret phone }}}}")
    job = await say(home, "Hi", "imessage")
    assert receiver.taken("chatGuid") == ["iMessage;-;+15551234567"]
    assert "5551234567" not in str([home.posted, await home.ask("job/history", id=job)])


async def test_no_recipient_fails_at_once_and_says_what_to_write(home, receiver):
    await home.start(f"channels: {{imessage: {{bluebubbles: '{receiver.url}', password: pw}}}}")
    status, error = await delivery(home, await say(home, "Hi", "imessage"))
    assert (status, receiver.requests) == ("failed", [])
    assert "imessage:RECIPIENT" in error
