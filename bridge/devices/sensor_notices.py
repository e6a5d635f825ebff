"""Tells of the safety sensors whose state is not known, in one notice for all sensors and all checks."""

from collections.abc import Iterable, Iterator
from datetime import timedelta

from bridge.devices.inventory import Inventory
from bridge.intake.adapter import Services
from bridge.store.key_value import KeyValueStore
from cron.clock import Countdown
from cron.language import N_, _
from cron.wording import worded_list
from heartbeat.devices.device import Device
from heartbeat.devices.zigbee2mqtt import GatewaySettings
from heartbeat.kinds.device import DeviceWatch, channel_source, device_value, gateway_link
from heartbeat.values.reading import Doubt, FieldValue, Source
from heartbeat.values.trust import CACHED, DERIVED, RESTORED, Provenance, is_after_gap
from heartbeat.values.types import ONLINE, SAFETY_TYPES

# The time for a gateway to show that it is starting, or for another source to answer.
MAX_SETTLING = timedelta(seconds=20)
UNHEARD_AFTER = timedelta(hours=1)
"""For a home without a heartbeat, whose two beats would set it."""

_MAX_NAMED = 10
_BUTTON = N_("To have a sensor report at once, press its test button.")
_CAUSES = {
    Doubt.NOT_QUEUED: N_("The bridge was away for a moment, and the broker does not keep what these sensors send."),
    Doubt.QUEUE_LOST: N_("The bridge was away for a moment, and the broker did not keep what was sent meanwhile."),
    Doubt.SENDER_CUT_OFF: N_("Zigbee2MQTT had no connection to the broker for a moment, or has crashed."),
}


class SensorNotices:
    def __init__(self, services: Services, inventory: Inventory) -> None:
        self._services = services
        self._inventory = inventory
        self._values = services.intake.values
        self._stored = KeyValueStore(services.database, "sensor_notices")
        self._untold: dict[str, int] = {}
        """The doubt of each device that a gap has touched, by its id, until that is told or proves harmless."""
        self._has_lost_broker = False
        """Then a gateway that starts afterwards may still have been running without one."""
        self._has_sent_cache = False
        self.suspects_crash = False
        """Then the cache that a gateway starts with may lack the last thing that it heard."""
        self.settings: dict[str, GatewaySettings] = {}
        """By the gateway."""
        self._timer = Countdown(services.clock, self._tell)
        self._unheard_since: dict[str, timedelta] = {}
        self._told_unheard: set[str] = set()

    def start(self) -> None:
        self._untold = dict(self._stored.get("untold", {}))
        self._told_unheard = set(self._stored.get("unheard", ()))
        self.suspects_crash = self._stored.get("running", False)  # A power cut ends both, and no will is sent.
        self._stored["running"] = True
        self._services.intake.doubted.connect(self._note_doubts)
        self._services.intake.confirmed.connect(self._note_confirmation)
        self._services.notices.aftermath = self
        if self._untold:
            self._timer.start(self.settling())

    def stop(self) -> None:
        self._timer.cancel()
        if self._services.notices.aftermath is self and not self._services.tasks.failure:
            self._stored["running"] = False

    def note_broker_lost(self) -> None:
        self._has_lost_broker = True

    def note_broker_back(self) -> None:
        if self._has_lost_broker:
            self._timer.start(self.settling())

    def await_cache(self) -> None:
        """Puts off the notice: a gateway that publishes its settings is starting, and will send its cache."""
        if Doubt.SENDER_CUT_OFF in self._untold.values() and not self._has_lost_broker:
            self._timer.start(self._services.current_config.config.notify.blind_after)

    def settling(self) -> timedelta:
        """Returns how long it takes, once a source is back, to know which sensors are left in doubt."""
        if not any(device.is_of_safety and device.source == "zigbee2mqtt" for device in self._inventory):
            return timedelta()
        return min(self._services.current_config.config.notify.blind_after, MAX_SETTLING)

    def take_sentences(self) -> str:
        """Returns what a notice of the same gap should add. It then counts as told."""
        doubts = self._still_untold()
        self._has_lost_broker = self.suspects_crash = False
        self._set_untold({})
        devices = [device for device_id in doubts if (device := self._inventory.get(device_id))]
        in_doubt = [device for device in devices if self._is_in_doubt(device)]
        sentences = []
        if in_doubt:
            sentences += [
                _("The state of {devices} is not known until the next report.", devices=_named(in_doubt)),
                _(_BUTTON),
            ]
        not_queued = [device for device in devices if doubts[device.id] == Doubt.NOT_QUEUED]
        if not_queued and not self._services.current_config.config.devices.keep_alarms:
            sentences.append(_("To prevent this, set `keep_alarms: true` under `devices`."))
        elif not all(map(self._is_kept, not_queued)):
            sentences.append(_("To prevent this, give these devices `qos: 1` in Zigbee2MQTT."))
        return " ".join(sentences)

    def review_unheard(self) -> None:
        """Tells once of the watched safety sensors that have gone without a value for two beats."""
        now, unheard = self._services.clock.elapsed(), {each.id: each for each in self._inventory if self._lacks(each)}
        told = {device_id for device_id in self._told_unheard if device_id in unheard}
        untold = [device for device in unheard.values() if device.id not in told and self._is_reachable(device)]
        self._unheard_since = {device.id: self._unheard_since.get(device.id, now) for device in untold}
        with self._services.database.transaction():
            if any(now - since >= self._unheard_after() for since in self._unheard_since.values()):
                text = _(
                    "There has been no report of the state of {devices}, so it cannot be checked.",
                    devices=_named(untold),
                )
                self._services.notices.tell_past("unheard", f"{text} {_(_BUTTON)}")
                told |= self._unheard_since.keys()
            if told != self._told_unheard:
                self._told_unheard = told
                self._stored["unheard"] = sorted(told)

    def _is_kept(self, device: Device) -> bool:
        """Returns whether its alarms are queued by now, or `keep_alarms` is about to see to that."""
        settings = self.settings.get(device.gateway)
        return settings is not None and (settings.is_queued(device) or "qos" in settings.options_to_keep(device))

    def _unheard_after(self) -> timedelta:
        job = self._services.current_config.config.jobs.get("heartbeat")
        return job.heartbeat.every * job.failure_after if job and job.heartbeat else UNHEARD_AFTER

    def _watched_values(self, device: Device) -> Iterator[FieldValue | None]:
        for sensor in device.sensors:
            if sensor.type in SAFETY_TYPES:
                key = device.key_of(sensor)
                watches = self._values.watches_of(channel_source(key))
                if any(
                    isinstance(each, DeviceWatch) and each.type == sensor.type and not each.guesses for each in watches
                ):
                    yield device_value(self._values, key, sensor.type)

    def _lacks(self, device: Device) -> bool:
        return any(each is None or each.value is None for each in self._watched_values(device))

    def _is_in_doubt(self, device: Device) -> bool:
        return any(each and is_after_gap(each.doubt) for each in self._watched_values(device))

    def _is_reachable(self, device: Device) -> bool:
        """Returns False for one that is offline or out of sight, which is told of for that."""
        return gateway_link(device.gateway) not in self._values.outages and not self._is_offline(device)

    def _is_offline(self, device: Device) -> bool:
        online = device_value(self._values, device.key, ONLINE)
        return device.left or (online is not None and online.value is False)

    def _note_doubts(self, sources: list[Source], doubt: Doubt) -> None:
        devices = filter(None, map(self._inventory.owner_of, sources))
        if found := {each.id: int(doubt) for each in devices if self._is_in_doubt(each) and not self._is_offline(each)}:
            self._set_untold(self._still_untold() | found)
            self._has_sent_cache = False
            self._timer.start(self.settling())

    def _note_confirmation(self, source: Source, provenance: Provenance) -> None:
        """Lets a cache settle a doubt. The sensor's own report cannot: an alarm may have ended before it."""
        if not self._untold or provenance is DERIVED:
            return
        is_whole_cache = provenance is CACHED or (provenance is RESTORED and not self.suspects_crash)
        self._has_sent_cache |= is_whole_cache and not self._has_lost_broker
        device = self._inventory.owner_of(source)
        if device is None or device.id not in self._untold or self._is_in_doubt(device):
            return
        if self._has_sent_cache or self._untold[device.id] != Doubt.SENDER_CUT_OFF:
            self._set_untold({each: doubt for each, doubt in self._untold.items() if each != device.id})

    def _still_untold(self) -> dict[str, int]:
        """Leaves out the devices that are gone, and those that a gateway's cache has settled."""
        devices = filter(None, map(self._inventory.get, self._untold))
        return {
            device.id: self._untold[device.id]
            for device in devices
            if not self._has_sent_cache or self._is_in_doubt(device)
        }

    def _set_untold(self, untold: dict[str, int]) -> None:
        if untold != self._untold:
            self._untold = self._stored["untold"] = untold

    def _tell(self) -> None:
        services = self._services
        self._set_untold(self._still_untold())
        is_blind = any(gateway_link(gateway) in self._values.outages for gateway in self._inventory.gateways)
        if not self._untold:
            self._has_lost_broker = False
        elif services.broker.queue_loss or services.notices.awaits_source() or is_blind:
            self._timer.start(max(self.settling(), timedelta(seconds=1)))  # the notice of that will say it all
        else:
            cause = _CAUSES[Doubt(max(self._untold.values()))]
            with services.database.transaction():
                services.notices.tell_gap(" ".join([_(cause), _("An alarm may have been missed.")]))


def _named(devices: Iterable[Device]) -> str:
    names = sorted(device.label for device in devices)
    more = [_("{count} more", count=len(names) - _MAX_NAMED)] if len(names) > _MAX_NAMED else []
    return worded_list([*names[:_MAX_NAMED], *more])
