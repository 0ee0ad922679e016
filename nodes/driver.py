"""The driver: one backend behind the guard. It owns the e-stop, and decides who may command."""

from collections.abc import Sequence
from math import inf
from typing import Any

from pydantic import Field

from foal.core import topics
from foal.core.description import Description
from foal.core.errors import DeviceError
from foal.core.gamepad import GamepadConfig
from foal.core.guard import GainSets, Guard, Rejected
from foal.core.latch import Latch
from foal.core.part import Every, Inbox, Outbox, Reply, Stop, Topic
from foal.core.protocols import Backend, Device
from foal.core.pulse import Pulse
from foal.core.values import DriverState, Intent, JointCommand, Joints, Level, Mode, Pad, Status
from foal.nodes.buttons import StopButtons
from foal.nodes.complaints import Complaints
from foal.nodes.interlocks import Interlocks
from foal.nodes.vitals import Vitals, VitalsConfig, nonsense

EXECUTOR = "executor"
ANYONE = "*"  # after `enable`, until the first source speaks
ENABLE_WAIT_S = 5.0
REQUEST_LIFE_S = 0.5  # an older request to arm is never acted on
LIE_DOWN_S = 4.0
UPRIGHT = (Mode.STANDING, Mode.WALKING, Mode.LOWERING)
TAKES_OVER = (Mode.RISING, Mode.MOVING)  # `stand`, and `foal check`
CLOCK_SLACK_S = 1e-5  # stamps are rounded on the wire
DAMPING_ARRIVES_S = 0.5  # by now, one of the many has surely reached the motors
MAX_MOTOR_DELAY_S = 0.03


class DriverConfig(VitalsConfig):
    command_timeout_s: float = Field(0.05, ge=0.006, le=2)
    motor_delay_s: float = Field(0.01, ge=0, le=MAX_MOTOR_DELAY_S)  # for the torque estimate


class Driver:
    name = "driver"
    serves: Sequence[str] = topics.DRIVER_SERVICES
    reads: Sequence[Topic[Any]]
    writes: Sequence[Topic[Any]]

    def __init__(
        self,
        robot: Description,
        backend: Backend,
        latch: Latch,
        config: DriverConfig,
        gamepad: GamepadConfig,
        gain_sets: GainSets | None = None,
        pulse: Pulse | None = None,
        identity: str = "a driver",
    ) -> None:
        self.period_s = backend.period_s
        self.reads = (
            *(topics.JOINT_COMMAND, topics.INTENT, topics.JOY, topics.REQUEST, topics.PRESENCE),
            *backend.reads,
        )
        self.writes = (
            *(topics.IMU, topics.FOOT_FORCES, topics.JOINT_STATES, topics.BATTERY, topics.REMOTE),
            *(topics.DRIVER_STATE, topics.MODE, topics.PRESENCE, topics.DIAGNOSTICS),
            *backend.writes,
        )
        self.finished = False
        self.backend, self._latch = backend, latch
        self._device = backend if isinstance(backend, Device) else None
        self._pulse = pulse or Pulse()
        self._guard = Guard(robot, config.motor_delay_s, gain_sets)
        self._timeout_s = max(config.command_timeout_s, 3 * self.period_s)
        self._buttons, vitals = StopButtons(gamepad), Vitals(robot.joint_names, config)
        self._interlocks = Interlocks(
            vitals, self._buttons, self._device, self._pulse, identity, self._timeout_s
        )

        self._owner: str | None = None  # whose commands are obeyed; None is the safe state
        self._intent, self._taking_over = Intent(Mode.DAMPED, -inf), False
        # Until it is touched, the motors are left as they were: a real robot may be in other hands.
        self._touched = self._pulse.driving if self._device else latch.mode is not None
        self._safe_since_s, self._reason = inf, latch.reason
        self._expires_s = self._heard_s = -inf
        self._driven_s = inf if self._pulse.driving else -inf
        self._stop_by_s = self._rest_by_s = inf
        self._joints: Joints | None = None
        self._remote: Pad | None = None
        self._complaints = Complaints()
        self._published: DriverState | None = None
        self._status_due, self._state_due, self._remote_due = Every(1.0), Every(0.1), Every(0.02)

    @property
    def mode(self) -> Mode:
        if not self._armed:
            return self._latch.mode or Mode.DAMPED
        return self._intent.mode if self._owner == EXECUTOR else Mode.MOVING

    def step(self, now_s: float, inbox: Inbox) -> Outbox:
        outbox = Outbox()
        self._safe_since_s = min(self._safe_since_s, now_s)
        pads = [*inbox.all(topics.JOY), *self._read(now_s, outbox)]
        for request in inbox.all(topics.REQUEST):
            if request.service == "reset" and (why_not := self._serve("reset", now_s)):
                self._complaints.add("pad", f"refused reset: {why_not}", now_s)
        for service in inbox.requests:
            why_not = self._serve(service, now_s)
            outbox.replies.append(Reply(not why_not, why_not))
        if self._buttons.pressed(pads, now_s):  # after a reset, which must not undo a press
            self._estop("the pad's stop button was pressed", now_s)
        self._interlocks.greet(now_s, inbox, outbox)
        for intent in inbox.all(topics.INTENT):
            self._follow(intent, now_s)
        for command in inbox.all(topics.JOINT_COMMAND):
            self._take(command, now_s)
        if self._armed:
            self._watch(now_s)
        if inbox.stop:
            self._shut_down(inbox.stop, now_s)
        self._write(now_s)
        self.backend.exchange(now_s, inbox, outbox)
        self._report(now_s, outbox)
        return outbox

    def close(self) -> None:
        try:
            if self._touched:
                self.backend.write(self._guard.damping)
            self._pulse.stand_down()
        finally:
            self.backend.close()

    def _read(self, now_s: float, outbox: Outbox) -> list[Pad]:
        """Publish the robot's state, and give what its own remote says."""
        try:
            reading = self.backend.read(now_s)
        except DeviceError as error:
            self._hold(Mode.FAULTED, str(error), now_s)
            return []
        if not reading:
            return []
        if flaw := nonsense(reading):
            self._complaints.add("state", f"dropped a state of the robot: {flaw}", now_s)
        else:
            self._joints = reading.joints
            outbox.send(topics.IMU, reading.imu)
            outbox.send(topics.FOOT_FORCES, reading.feet)
            outbox.send(topics.JOINT_STATES, reading.joints)  # last: the executor answers this one
            self._interlocks.examine(reading, self._armed, now_s, outbox)
        if not (remote := reading.remote):
            return []
        if self._remote_due(now_s) or not self._remote or remote.buttons != self._remote.buttons:
            outbox.send(topics.REMOTE, remote)
        self._remote = remote
        return [remote]

    def _write(self, now_s: float) -> None:
        driving = self._armed and not self._taking_over
        self._driven_s = now_s if driving else min(self._driven_s, now_s)
        self._pulse.beat(now_s, now_s - self._driven_s < DAMPING_ARRIVES_S)  # before the motors
        try:
            if not (self._armed and self._joints):
                if self._touched:
                    self.backend.write(self._guard.damping)
            elif self._device and self._taking_over:
                self._device.take_over(now_s)
                self._taking_over = bool(self._device.holder)
                self._guard.start(self._joints)
            else:
                self.backend.write(self._guard.motors(self._joints, self.period_s))
        except DeviceError as error:
            self._hold(Mode.FAULTED, str(error), now_s)

    def _serve(self, service: str, now_s: float) -> str:
        """Do as asked, or say why not."""
        if service == "estop":
            self._estop("estop was called", now_s)
        elif service == "reset":
            if self._buttons.held(now_s):
                return "release the pad's stop button first"
            if self._latch.mode:
                self._latch.set(None)
                self._go_safe("", now_s)
        elif why_not := self._refusal(now_s):
            return why_not
        elif self._holder:
            return f"{self._holder} has the motors: call stand first, then lie_down"
        elif now_s - self._heard_s <= self._timeout_s:
            return "joint_command is already streaming: stop it, then enable"
        else:
            self._arm(ANYONE, now_s + ENABLE_WAIT_S)
        return ""

    def _follow(self, intent: Intent, now_s: float) -> None:
        self._intent = intent
        if intent.mode is Mode.DAMPED or (self._holder and intent.mode not in TAKES_OVER):
            if self._owner == EXECUTOR:
                self._go_safe("", now_s)
            return
        since_s = max(self._safe_since_s, now_s - REQUEST_LIFE_S)
        asked_anew = since_s - CLOCK_SLACK_S <= intent.asked_at_s <= now_s + CLOCK_SLACK_S
        if asked_anew and not self._refusal(now_s):
            self._arm(EXECUTOR, now_s + self._timeout_s)

    def _take(self, command: JointCommand, now_s: float) -> None:
        self._heard_s = now_s
        if not self._armed:
            return
        age_s = now_s - command.stamp_s if command.stamp_s else 0.0
        try:
            if self._owner not in (ANYONE, command.source):
                raise Rejected(f"{self._owner} holds the driver")
            if self._owner == ANYONE and command.source in (ANYONE, EXECUTOR):
                raise Rejected("that name is reserved: give another source in frame_id")
            if not -CLOCK_SLACK_S <= age_s <= self._timeout_s:
                raise Rejected("its stamp is neither zero nor that of a recent joint_states")
            if self._owner == ANYONE and self._joints:
                self._guard.start(self._joints)
            self._guard.accept(command)
        except Rejected as why:
            words = f"dropped a command from {command.source!r}: {why}"
            self._complaints.add("command", words, now_s)
        else:
            self._owner, self._expires_s = command.source, now_s - age_s + self._timeout_s

    def _watch(self, now_s: float) -> None:
        """Answer the faults of an armed robot."""
        rest = self._interlocks.rest(now_s)
        self._rest_by_s = min(self._rest_by_s, now_s + LIE_DOWN_S) if rest else inf
        if not self._sees_robot(now_s):
            self._go_safe("the robot's sensors fell silent", now_s)
        elif rivalry := self._interlocks.rivalry(now_s):
            self._hold(Mode.FAULTED, rivalry, now_s)
        elif self._holder and not self._taking_over:
            self._hold(Mode.FAULTED, f"{self._holder} took the motors back", now_s)
        elif now_s > self._expires_s:
            self._go_safe(f"no fresh joint_command for {self._timeout_s * 1000:.0f} ms", now_s)
        elif rest and (self.mode not in (*UPRIGHT, Mode.RISING) or now_s >= self._rest_by_s):
            self._go_safe(rest, now_s)
        elif self.mode is Mode.MOVING and (unguarded := self._interlocks.unguarded(True, now_s)):
            self._go_safe(unguarded, now_s)  # nothing can tell an outside source to stand

    @property
    def _armed(self) -> bool:
        return self._owner is not None

    @property
    def _holder(self) -> str:
        return self._device.holder if self._device else ""

    def _sees_robot(self, now_s: float) -> bool:
        return self._joints is not None and now_s - self._joints.stamp_s <= self._timeout_s

    def _refusal(self, now_s: float) -> str:
        """Why nobody may arm the robot now."""
        if self._latch.mode:
            return f"{self._latch.mode.value}: call reset first"
        if self._armed:
            return f"{self._owner} holds the driver"
        if self._stop_by_s < inf:
            return "shutting down"
        if not self._sees_robot(now_s):
            return "the robot's sensors are silent"
        return self._interlocks.obstacle(self._armed, now_s)

    def _arm(self, owner: str, expires_s: float) -> None:
        assert self._joints
        self._guard.start(self._joints)
        self._owner, self._expires_s, self._touched, self._reason = owner, expires_s, True, ""
        self._taking_over = bool(self._holder)

    def _go_safe(self, reason: str, now_s: float) -> None:
        self._owner, self._safe_since_s, self._reason = None, now_s, reason

    def _estop(self, reason: str, now_s: float) -> None:
        self._touched = True
        self._hold(Mode.ESTOPPED, reason, now_s)
        if self._device and self._device.holder:
            self._device.halt()

    def _hold(self, mode: Mode, reason: str, now_s: float) -> None:
        """Go safe, and stay so until a reset. An e-stop outranks a fault."""
        if self._latch.mode not in (mode, Mode.ESTOPPED):
            self._go_safe(reason, now_s)
            self._latch.set(mode, reason)

    def _shut_down(self, stop: Stop, now_s: float) -> None:
        self._stop_by_s = min(self._stop_by_s, now_s + LIE_DOWN_S - self.period_s)
        if stop is Stop.AT_ONCE or self.mode not in UPRIGHT or now_s >= self._stop_by_s:
            if self._armed:
                self._go_safe("", now_s)
            self.finished = True

    def _report(self, now_s: float, outbox: Outbox) -> None:
        mode, obstacle = self.mode, self._interlocks.obstacle(self._armed, now_s)
        stopping, rest = self._stop_by_s < inf, self._interlocks.rest(now_s)
        cooling = self._interlocks.cooling(now_s)
        state = DriverState(
            mode, self._safe_since_s, self._reason, stopping, obstacle, rest, self._holder, cooling
        )
        changed = state != self._published
        if self._state_due(now_s) or changed:  # DDS takes seconds to repeat one that was lost
            outbox.send(topics.DRIVER_STATE, state)
        if self._published is None or mode is not self._published.mode:
            outbox.send(topics.MODE, mode)
        self._published = state
        if self._status_due(now_s) or changed or self._complaints.have_news(now_s):
            troubles = [*filter(None, dict.fromkeys((self._reason, obstacle)))]
            troubles += self._complaints.recent(now_s)
            level = Level.ERROR if self._latch.mode else Level.WARN if troubles else Level.OK
            held = [f"{state.holder} has the motors"] if state.holder else []
            message = ": ".join([mode.value, *held, *troubles])
            outbox.send(
                topics.DIAGNOSTICS, Status(self.name, level, message, self._interlocks.figures)
            )
