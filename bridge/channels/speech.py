"""The channel `speak`: a voice satellite or a media player of Home Assistant says the message."""

from datetime import timedelta

from bridge.channels.transport import ChannelMessage, Inbox, NotSent, Transport
from bridge.config.homeassistant import HomeAssistantAction
from bridge.homeassistant.actions import call_action, check_action
from bridge.homeassistant.connection import TokenRefused
from bridge.util.text import one_line
from cron.run import RunError

MAX_SPOKEN_CHARACTERS = 600
_LOOK_AGAIN_AFTER = timedelta(minutes=1)


class SpeechTransport(Transport):
    async def send(self, message: ChannelMessage) -> None:
        config = self.config()
        hours, is_urgent = config.notify.quiet_hours, message.notification.priority == "urgent"
        if hours and hours.contains(self.clock.now(), config.timezone) and not is_urgent:
            raise NotSent("only what is urgent is said in the quiet hours", "skipped")
        try:
            await call_action(config.homeassistant, self._action(message.text), None, lambda: None)
        except RunError as error:
            raise _failure(error) from None

    async def verify(self, message: ChannelMessage | None = None) -> str:
        try:
            await check_action(self.config().homeassistant, self._action(""))
        except RunError as error:
            raise _failure(error) from None
        return f"Home Assistant has {self.channel.speak}"

    async def listen(self, inbox: Inbox) -> None:
        """Hears no answers, but looks whether a speaker that failed is back, since it may not be used for days."""
        while True:
            await self.clock.sleep(_LOOK_AGAIN_AFTER)
            if inbox.failures.is_idle_and_failing(self.name):
                try:
                    await self.verify()
                except NotSent as error:
                    if error.fault == "refused":  # more tries with this token could get the bridge banned
                        return
                else:
                    inbox.failures.sends(self.name, None)

    def _action(self, text: str) -> HomeAssistantAction:
        speaker, data = self.channel.speak or "", {"message": one_line(text, MAX_SPOKEN_CHARACTERS)}
        if self.channel.tts:
            data["media_player_entity_id"] = speaker
            return HomeAssistantAction(action="tts.speak", target={"entity_id": (self.channel.tts,)}, data=data)
        return HomeAssistantAction(action="assist_satellite.announce", target={"entity_id": (speaker,)}, data=data)


def _failure(error: RunError) -> NotSent:
    return NotSent(str(error), "refused", "900") if isinstance(error, TokenRefused) else NotSent(str(error))
