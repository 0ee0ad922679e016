"""All that may keep a sound command from the motors. Each answer is a reason, or empty."""

from math import inf

from foal.core import topics
from foal.core.part import Every, Inbox, Outbox
from foal.core.protocols import Device, Reading
from foal.core.pulse import Pulse
from foal.nodes.buttons import StopButtons
from foal.nodes.vitals import Plumb, Vitals

RIVAL_SILENCE_S = 1.5
# How long a real robot's stop buttons may be silent: for it to be armed, and for it to go on.
BUTTON_TO_ARM_S, BUTTON_TO_GO_ON_S = 1.0, 3.0
WATCHDOG_SILENCE_S = 0.5


class Interlocks:
    def __init__(
        self,
        vitals: Vitals,
        buttons: StopButtons,
        device: Device | None,
        pulse: Pulse,
        identity: str,
        timeout_s: float,
    ) -> None:
        self._vitals, self._plumb, self._buttons = vitals, Plumb(), buttons
        self._device, self._pulse, self._identity = device, pulse, identity
        self._watchdog_silence_s = max(WATCHDOG_SILENCE_S, timeout_s)
        self._rival, self._rival_s = "", -inf
        self._plumb_due, self._health_due, self._presence_due = Every(0.01), Every(0.2), Every(0.5)
        self.figures: dict[str, float] = {}

    def examine(self, reading: Reading, armed: bool, now_s: float, outbox: Outbox) -> None:
        if not armed and self._plumb_due(now_s):
            self._plumb.hear(reading.imu)
        if (health := reading.health) and self._health_due(now_s):
            self._vitals.hear(health)
            self.figures = {"hottest_motor_c": float(health.motor_temperature_c.max())}
            if health.battery:
                self.figures["battery"] = health.battery.charge
                outbox.send(topics.BATTERY, health.battery)

    def greet(self, now_s: float, inbox: Inbox, outbox: Outbox) -> None:
        """Two drivers that started apart may find themselves on one network."""
        for identity in inbox.all(topics.PRESENCE):
            if identity != self._identity:
                self._rival, self._rival_s = identity, now_s
        if self._presence_due(now_s):
            outbox.send(topics.PRESENCE, self._identity)

    def rivalry(self, now_s: float) -> str:
        """Why the motors must be damped at once."""
        if now_s - self._rival_s < RIVAL_SILENCE_S:
            return f"{self._rival} is in this namespace too: stop one of them"
        return self._device.obstacle(now_s) if self._device else ""

    def rest(self, now_s: float) -> str:
        """Why the robot must lie down."""
        if self._device and now_s - self._pulse.watchdog_s > self._watchdog_silence_s:
            return "the watchdog is not running"
        return self._vitals.rest

    def cooling(self, now_s: float) -> bool:
        """Whether time alone will end the rest."""
        return self._vitals.only_hot and self.rest(now_s) == self._vitals.rest

    def unguarded(self, armed: bool, now_s: float) -> str:
        """Why the robot must stand still."""
        silence_s = BUTTON_TO_GO_ON_S if armed else BUTTON_TO_ARM_S
        if self._device and now_s - self._buttons.heard_s > silence_s:
            return "no stop button is alive: switch on the remote or a pad, or run foal keys"
        return ""

    def obstacle(self, armed: bool, now_s: float) -> str:
        """Why no new motion may start."""
        lasting = self.rivalry(now_s) or self.rest(now_s) or self._plumb.doubt
        return lasting or self.unguarded(armed, now_s)
