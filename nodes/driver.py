"""The driver: one backend behind the guard. It owns the e-stop, and decides who may command."""

from collections.abc import Sequence
from math import hypot, inf
from typing import Any

from pydantic import Field

from foal.core import topics
from foal.core.config import Config
from foal.core.description import Description
from foal.core.errors import DeviceError
from foal.core.guard import Guard, Rejected, all_finite
from foal.core.latch import Latch
from foal.core.part import Every, Inbox, Outbox, Reply, Stop, Topic
from foal.core.protocols import Backend, Reading
from foal.core.values import DriverState, Intent, JointCommand, Joints, Level, Mode, Status

EXECUTOR = "executor"
ANYONE = "*"  # after `enable`, until the first source speaks
ENABLE_WAIT_S = 5.0
REQUEST_LIFE_S = 0.5  # an older request to arm is never acted on
PAD_LIFE_S = 0.5
LIE_DOWN_S = 4.0
UPRIGHT = (Mode.STANDING, Mode.WALKING, Mode.LOWERING)
CLOCK_SLACK_S = 1e-5  # stamps are rounded on the wire


class DriverConfig(Config):
    command_timeout_s: float = Field(0.05, ge=0.006, le=2)
    motor_delay_s: float = Field(0.01, ge=0, le=0.03)  # assumed by the guard's torque estimate


class GamepadConfig(Config):
    stop_button: int = Field(ge=0, le=63)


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
    ) -> None:
        self.period_s = backend.period_s
        self.reads = (topics.JOINT_COMMAND, topics.INTENT, topics.JOY, *backend.reads)
        self.writes = (
            *(topics.IMU, topics.FOOT_FORCES, topics.JOINT_STATES),
            *(topics.DRIVER_STATE, topics.MODE, topics.DIAGNOSTICS),
            *backend.writes,
        )
        self.finished = False
        self.backend, self._latch = backend, latch
        self._guard = Guard(robot, config.motor_delay_s)
        self._timeout_s = max(config.command_timeout_s, 3 * self.period_s)
        self._stop_button, self._stop_held_s = gamepad.stop_button, -inf

        self._owner: str | None = None  # whose commands are obeyed; None is the safe state
        self._intent = Intent(Mode.DAMPED, -inf)
        self._touched = latch.mode is not None  # until then, the motors are left as they were
        self._safe_since_s, self._reason = inf, latch.reason
        self._expires_s = self._heard_s = self._complained_s = -inf
        self._stop_by_s = inf
        self._joints: Joints | None = None
        self._complaint = ""
        self._published: DriverState | None = None
        self._status_due = Every(1.0)

    @property
    def mode(self) -> Mode:
        if self._owner is None:
            return self._latch.mode or Mode.DAMPED
        return self._intent.mode if self._owner == EXECUTOR else Mode.MOVING

    def step(self, now_s: float, inbox: Inbox) -> Outbox:
        outbox = Outbox()
        self._safe_since_s = min(self._safe_since_s, now_s)
        self._read(now_s, outbox)
        outbox.replies = [self._serve(service, now_s) for service in inbox.requests]
        for pad in inbox.all(topics.JOY):  # after a reset, which must not undo a press
            held = any(pad.buttons[self._stop_button : self._stop_button + 1])
            self._stop_held_s = now_s if held else -inf
            if held:
                self._hold(Mode.ESTOPPED, "the pad's stop button was pressed", now_s)
        for intent in inbox.all(topics.INTENT):
            self._follow(intent, now_s)
        for command in inbox.all(topics.JOINT_COMMAND):
            self._take(command, now_s)
        if self._owner is not None and now_s > self._expires_s:
            self._go_safe(f"no fresh joint_command for {self._timeout_s * 1000:.0f} ms", now_s)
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
        finally:
            self.backend.close()

    def _read(self, now_s: float, outbox: Outbox) -> None:
        try:
            reading = self.backend.read(now_s)
        except DeviceError as error:
            return self._hold(Mode.FAULTED, str(error), now_s)
        if reading and _is_usable(reading):
            self._joints = reading.joints
            outbox.send(topics.IMU, reading.imu)
            outbox.send(topics.FOOT_FORCES, reading.feet)
            outbox.send(topics.JOINT_STATES, reading.joints)  # last: the executor answers this one
        elif self._owner is not None and not self._sees_robot(now_s):
            self._go_safe("the robot's sensors fell silent", now_s)
        return None

    def _write(self, now_s: float) -> None:
        try:
            if self._owner is not None and self._joints:
                self.backend.write(self._guard.motors(self._joints, self.period_s))
            elif self._touched:
                self.backend.write(self._guard.damping)
        except DeviceError as error:
            self._hold(Mode.FAULTED, str(error), now_s)

    def _serve(self, service: str, now_s: float) -> Reply:
        if service == "estop":
            self._hold(Mode.ESTOPPED, "estop was called", now_s)
        elif service == "reset":
            if now_s - self._stop_held_s < PAD_LIFE_S:
                return Reply(False, "release the pad's stop button first")
            if self._latch.mode:
                self._latch.set(None)
                self._go_safe("", now_s)
        elif obstacle := self._obstacle(now_s):
            return Reply(False, obstacle)
        elif now_s - self._heard_s <= self._timeout_s:
            return Reply(False, "joint_command is already streaming: stop it, then enable")
        else:
            self._arm(ANYONE, now_s + ENABLE_WAIT_S)
        return Reply(True)

    def _follow(self, intent: Intent, now_s: float) -> None:
        self._intent = intent
        if intent.mode is Mode.DAMPED:
            if self._owner == EXECUTOR:
                self._go_safe("", now_s)
            return
        since_s = max(self._safe_since_s, now_s - REQUEST_LIFE_S)
        asked_anew = since_s - CLOCK_SLACK_S <= intent.asked_at_s <= now_s + CLOCK_SLACK_S
        if asked_anew and not self._obstacle(now_s):
            self._arm(EXECUTOR, now_s + self._timeout_s)

    def _take(self, command: JointCommand, now_s: float) -> None:
        self._heard_s = now_s
        if self._owner is None:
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
            self._complaint = f"dropped a command from {command.source!r}: {why}"
            self._complained_s = now_s
        else:
            self._owner, self._expires_s = command.source, now_s - age_s + self._timeout_s

    def _sees_robot(self, now_s: float) -> bool:
        return self._joints is not None and now_s - self._joints.stamp_s <= self._timeout_s

    def _obstacle(self, now_s: float) -> str:
        """Why nobody may arm the robot now."""
        if self._latch.mode:
            return f"{self._latch.mode.value}: call reset first"
        if self._owner is not None:
            return f"{self._owner} holds the driver"
        if self._stop_by_s < inf:
            return "shutting down"
        return "" if self._sees_robot(now_s) else "the robot's sensors are silent"

    def _arm(self, owner: str, expires_s: float) -> None:
        assert self._joints
        self._guard.start(self._joints)
        self._owner, self._expires_s, self._touched, self._reason = owner, expires_s, True, ""

    def _go_safe(self, reason: str, now_s: float) -> None:
        self._owner, self._safe_since_s, self._reason = None, now_s, reason

    def _hold(self, mode: Mode, reason: str, now_s: float) -> None:
        """Go safe, and stay so until a reset. An e-stop outranks a fault."""
        if self._latch.mode not in (mode, Mode.ESTOPPED):
            self._touched = True
            self._go_safe(reason, now_s)
            self._latch.set(mode, reason)

    def _shut_down(self, stop: Stop, now_s: float) -> None:
        self._stop_by_s = min(self._stop_by_s, now_s + LIE_DOWN_S - self.period_s)
        if stop is Stop.AT_ONCE or self.mode not in UPRIGHT or now_s >= self._stop_by_s:
            if self._owner is not None:
                self._go_safe("", now_s)
            self.finished = True

    def _report(self, now_s: float, outbox: Outbox) -> None:
        mode = self.mode
        state = DriverState(mode, self._safe_since_s, self._reason, self._stop_by_s < inf)
        if changed := state != self._published:
            outbox.send(topics.DRIVER_STATE, state)
            if self._published is None or mode is not self._published.mode:
                outbox.send(topics.MODE, mode)
            self._published = state
        if self._status_due(now_s) or changed:
            complaint = self._complaint if now_s - self._complained_s < 1.5 else ""
            message = ": ".join(filter(None, (mode.value, self._reason, complaint)))
            trouble = Level.WARN if self._reason or complaint else Level.OK
            level = Level.ERROR if self._latch.mode else trouble
            outbox.send(topics.DIAGNOSTICS, Status(self.name, level, message))


def _is_usable(reading: Reading) -> bool:
    joints, imu = reading.joints, reading.imu
    attitude = imu.quat_to_world_wxyz, imu.angular_velocity_rad_s, imu.acceleration_m_s2
    sensors = joints.position_rad, joints.velocity_rad_s, *attitude, reading.feet.counts
    # An IMU that has not started reports a quaternion of zeros, whose tilt is NaN.
    return all(map(all_finite, sensors)) and 0.5 < hypot(*imu.quat_to_world_wxyz.tolist()) < 2
