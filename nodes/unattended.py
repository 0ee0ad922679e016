"""What stands in for the dead-man when nobody is there: a warning before each start."""

from math import hypot, inf
from typing import NamedTuple

from foal.core.values import DriverState, Mode
from foal.nodes.pen import Pen

LEARNER_SILENCE_S = 5.0  # a learner that is busy speaks sooner
LULL_S = 5.0  # a robot that has been still for longer looks finished, so it warns again
SETTLED_S, CARRIED_M, PLACED_M = 2.0, 0.3, 0.15
IN_OTHER_HANDS = (Mode.ESTOPPED, Mode.FAULTED, Mode.MOVING)


class Situation(NamedTuple):
    """As the executor sees it."""

    mode: Mode
    moving: bool
    driver: DriverState
    fault: str
    lacks: str  # what it needs in order to walk
    held: bool  # a pad's dead-man
    driven: bool  # by a stick, or by cmd_vel

    @property
    def down(self) -> bool:
        return self.mode is Mode.DAMPED and self.driver.mode is Mode.DAMPED


class Unattended:
    """It is `cleared` to move by itself, or waits for something, or is halted until `resume`."""

    def __init__(self, pen: Pen, warning_s: float, restarted: bool) -> None:
        assert pen.locator
        self._pen, self._locator, self._warning_s = pen, pen.locator, warning_s
        self.cleared = self.fallen = self.cooling = False
        self._begun = restarted
        self._halted = "the executor was restarted" if restarted else ""
        self._waits_for, self._warned_s, self._active_s = "", inf, -inf
        self._learner, self._learner_s, self._held = "", -inf, False
        self._safe_since_s: float | None = None
        self._down_s, self._lay_at = inf, (0j, 0.0)

    @property
    def refusal(self) -> str:
        if self._halted:
            return f"halted until resume: {self._halted}"
        return self._waits_for or self.warning

    @property
    def warning(self) -> str:
        deed = "gets up" if self.fallen else "moves"
        words = f"stand clear: the robot {deed} by itself in {self._warning_s:g} s"
        return words if self._warned_s < inf else ""

    @property
    def halted(self) -> bool:
        return bool(self._halted)

    def interrupt(self, fallen: bool = False) -> None:
        """It goes on by itself, after a new warning."""
        self.cleared, self._warned_s, self.fallen = False, inf, self.fallen or fallen

    def halt(self, why: str) -> None:
        self.interrupt()
        self._halted = self._halted or why

    def resume(self) -> None:
        self._halted, self._down_s = "", inf

    def hear_learner(self, identity: str, now_s: float) -> None:
        if self._learner not in ("", identity):
            self.halt("the learner was restarted")
        self._learner, self._learner_s = identity, now_s

    def step(self, now: Situation, now_s: float) -> bool:
        """True in the one tick in which a warning has run out."""
        for why in filter(
            None, (self._meddling(now), self._handling(now, now_s), self._trouble(now))
        ):
            self.halt(why)
        resting = self.cooling and not (self.cleared and now.mode is Mode.WALKING)
        self.cooling = (now.driver.cooling or resting) and not self._halted
        self.fallen &= now.mode is Mode.DAMPED
        self._waits_for = self._pen.blind or now.driver.obstacle or now.lacks
        self._active_s = self._active_s if self.cleared and not now.moving else now_s
        if self._waits_for or self._halted or now_s - self._active_s > LULL_S:
            self.interrupt()
        elif not self.cleared:
            self._waits_for = self._unready(now, now_s)
            self._warned_s = inf if self._waits_for else min(self._warned_s, now_s)
            if self._learner_s - self._warned_s >= self._warning_s:  # so it is alive at the end
                self.cleared, self._begun, self._warned_s = True, True, inf
                return True
        return False

    def _unready(self, now: Situation, now_s: float) -> str:
        if now_s - self._learner_s > LEARNER_SILENCE_S:
            return "waiting for the learner"
        if now.held:
            return "waiting until the dead-man is let go"
        return "waiting until it is still" if now.moving else ""

    def _trouble(self, now: Situation) -> str:
        """Before its first start, what it lacks is merely not there yet."""
        driver = now.driver
        if driver.mode in IN_OTHER_HANDS:
            return f"the driver was {driver.mode.value}"
        lacks = now.lacks or ("" if driver.cooling else driver.obstacle)
        astray = "" if now.moving else self._pen.astray  # it may yet tumble or stumble back in
        return now.fault or astray or (lacks if self._begun else "")

    def _meddling(self, now: Situation) -> str:
        """Signs of a person at the controls, or of a restart."""
        pressed, self._held = now.held and not self._held, now.held
        safe_s = self._safe_since_s
        self._safe_since_s = now.driver.safe_since_s if now.down else None
        if pressed or now.driven:
            return "somebody took the controls"
        if now.down and safe_s not in (None, self._safe_since_s):
            return "the driver was reset or restarted"
        return ""

    def _handling(self, now: Situation, now_s: float) -> str:
        """Before its first start it may be carried to its place: the warning then begins anew."""
        at_m, height_m = self._locator.at_m, self._locator.height_m
        seen_s = inf if self._pen.blind else now_s
        self._down_s = min(self._down_s, seen_s) if now.down else inf
        if now_s - self._down_s <= SETTLED_S * self._begun:  # one that fell may still be tumbling
            self._lay_at = at_m, height_m
        moved_m = hypot(abs(at_m - self._lay_at[0]), height_m - self._lay_at[1])
        if self._begun:
            return "it was moved as it lay" if moved_m > CARRIED_M else ""
        if moved_m > PLACED_M:
            self._down_s = inf
            self.interrupt()
        return ""
