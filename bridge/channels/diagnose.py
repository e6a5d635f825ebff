"""The channels, for `doctor` and `check`."""

import asyncio
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from bridge.channels.message import ChannelMessage, NotSent
from bridge.channels.sending import in_thread, outcome_of, safe_reason, send_part
from bridge.config.channels import RECIPIENT, Channel
from bridge.config.load import Config
from bridge.store.notifications import Notification
from bridge.util.diagnosis import Diagnosis
from bridge.util.redaction import Redactor
from cron.clock import Clock, iso
from cron.duration import format_duration
from cron.run import new_id

TEST_MESSAGE = "This is a test message from heartbeat2mqtt."


async def diagnose(config: Config, send_test: bool) -> list[Diagnosis]:
    return list(await asyncio.gather(*(_diagnose_channel(config, name, send_test) for name in config.channels)))


def url_warnings(config: Config) -> Iterator[str]:
    """What Apprise finds wrong with the URLs, offline."""
    for name, channel in config.channels.items():
        if channel.url and isinstance(
            outcome := outcome_of(partial(_service_name, _test_message(config, name))), NotSent
        ):
            yield f"channel {name}: {safe_reason(str(outcome), channel, Redactor(config.secrets))}"


async def _diagnose_channel(config: Config, name: str, send_test: bool) -> Diagnosis:
    channel, finding = config.channels[name], partial(Diagnosis, f"channel {name}")
    if not channel.address:
        return finding("ok", "it is written to files" if name == "local" else f"it is for an adapter on notify/{name}")
    message = _test_message(config, name)
    sendable = not _needs_recipient(channel) or message.notification.to or channel.to
    step: Callable[[ChannelMessage], str] = _send_test if send_test and sendable else _check_without_sending
    call = in_thread(partial(step, message))
    await asyncio.wait([call], timeout=channel.timeout.total_seconds())
    outcome = call.result() if call.done() else NotSent(f"no answer within {format_duration(channel.timeout)}")
    if isinstance(outcome, NotSent):
        return finding("error", safe_reason(str(outcome), channel, Redactor(config.secrets)), _fix(channel, outcome))
    if send_test and not sendable:
        return finding("warning", "no test message was sent, because it has no recipient", "Give the channel a 'to'.")
    if channel.url and not _needs_recipient(channel) and (message.notification.to or channel.to):
        return finding("warning", f"{outcome}, but its url ignores the recipient", "Put {to} where the recipient goes.")
    return finding("ok", outcome)


def _needs_recipient(channel: Channel) -> bool:
    return bool(channel.bluebubbles) or RECIPIENT in (channel.address or "")


def _test_message(config: Config, name: str) -> ChannelMessage:
    """For the channel's own recipient, or else the first that a job of config.yaml names."""
    channel = config.channels[name]
    targets = (target.partition(":") for job in config.jobs.values() for target in job.deliver)
    to = None if channel.to else next((to for each, _, to in targets if each == name and to), None)
    notification = Notification(
        id=new_id(),
        kind="notice",
        title="heartbeat2mqtt",
        message=TEST_MESSAGE,
        channel=name,
        to=to,
        priority="normal",
        tag="doctor",
        time=str(iso(Clock().now(), config.timezone)),
    )
    return ChannelMessage(channel, notification, config.data_dir)


def _send_test(message: ChannelMessage) -> str:
    send_part(message)
    return "it took a test message"


def _check_without_sending(message: ChannelMessage) -> str:
    if message.channel.url:
        return f"its url is valid for {_service_name(message)}; nothing was sent"
    if message.channel.webhook:
        return "its address is valid; nothing was sent"
    from bridge.channels.web import ping_bluebubbles

    ping_bluebubbles(message.channel)
    return "BlueBubbles answers, and takes the password; nothing was sent"


def _service_name(message: ChannelMessage) -> str:
    from bridge.channels.services import open_service

    if message.notification.to or message.channel.to:
        return str(open_service(message).service_name)
    # With no recipient known, the URL is sound if it works for a recipient of any usual form.
    for sample in ("15551234567", "someone@example.org", "#room", "UID_sample"):
        addressed = replace(message, notification=replace(message.notification, to=sample))
        outcome = outcome_of(partial(open_service, addressed))
        if not isinstance(outcome, NotSent):
            return str(outcome.service_name)
    raise outcome


def _fix(channel: Channel, error: NotSent) -> str:
    if error.fault == "permanent":
        return "Compare the entry and its recipient with the examples in docs/channels.md."
    if error.fault in ("refused", "not_found"):
        return f"Check its address, its {'password' if channel.bluebubbles else 'token'} and the recipient."
    return "Check its address and login, and that the server is running."
