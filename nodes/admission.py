"""Whether the executor may do what is asked of it."""

from foal.core.modes import Event, refusal
from foal.core.protocols import LearnedController
from foal.core.values import DriverState, Mode
from foal.nodes.senses import Senses

AT_REST = (Mode.DAMPED, Mode.LOWERING)
ASKEW_RAD = 0.4  # a robot that lies more tilted than this would roll over as it rose
DEAF = "the robot's state is not coming: is the driver running?"


class Admission:
    def __init__(self, senses: Senses, skill: LearnedController | None, tilt_rad: float) -> None:
        self._senses, self._skill, self._tilt_limit_rad = senses, skill, tilt_rad

    @property
    def tilted(self) -> bool:
        return self._senses.state.tilt_rad > self._tilt_limit_rad

    @property
    def askew(self) -> bool:
        return self._senses.state.tilt_rad > ASKEW_RAD

    def lacks(self, now_s: float) -> str:
        """What the executor itself needs in order to walk."""
        if not self._senses.settled(now_s):
            return DEAF
        return self._skill.obstacle(now_s) if self._skill else ""

    def obstacle(
        self, event: Event, mode: Mode, then: Event | None, driver: DriverState | None, now_s: float
    ) -> str:
        """Why not. `then` is what is to follow once the robot stands."""
        if not driver or self._senses.silent(now_s):
            return DEAF
        if why_not := _in_the_driver(event, mode, driver):
            return why_not
        if event is Event.STAND and (self.tilted or (mode is Mode.DAMPED and self.askew)):
            return "the robot is not upright: call get_up"
        if event is not Event.WALK:
            return refusal(mode, event)
        if not self._skill:
            return "it has not learned to walk: start with --run RUN, or run foal learn walk"
        if then in (Event.STAND, Event.LIE_DOWN):
            return "it is slowing to a stand: wait"
        return refusal(mode, event) or self._skill.obstacle(now_s)


def _in_the_driver(event: Event, mode: Mode, driver: DriverState) -> str:
    if driver.mode in (Mode.ESTOPPED, Mode.FAULTED):
        return f"{driver.mode.value} ({driver.reason}): call reset first"
    if driver.mode is Mode.MOVING:
        return "another source of joint_command holds the driver"
    starts = event is Event.WALK or (mode in AT_REST and event is not Event.LIE_DOWN)
    if starts and driver.obstacle:
        return driver.obstacle
    if event is Event.GET_UP and driver.holder:
        return f"{driver.holder} has the motors: call stand"
    return ""
