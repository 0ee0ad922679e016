"""What every lesson on a robot has in common: how it begins and ends, and its running totals."""

from collections.abc import Iterator
from contextlib import contextmanager

from foal.core.values import Mode
from foal.nodes.setup import Setup
from foal.nodes.skill import Context

LYING_DOWN_S = 10.0


def totals(lines: list[dict[str, float]]) -> dict[str, float]:
    """Of a run with these metrics."""
    return {key: lines[-1][key] if lines else 0 for key in ("robot_seconds", "falls")}


class Lesson:
    def __init__(self, setup: Setup, context: Context, budget_s: float) -> None:
        """The budget is of the robot's moving time, over all sittings of a resumed run."""
        self._setup, self._context, self._budget_s = setup, context, budget_s
        self._robot, self._run = context.robot, context.run
        self._lines = self._run.metrics()
        self._earlier = totals(self._lines)

    @property
    def _spent_s(self) -> float:
        return self._earlier["robot_seconds"] + self._robot.moving_s

    @property
    def _left_s(self) -> float:
        return self._budget_s - self._spent_s

    @property
    def _totals(self) -> dict[str, float]:
        falls = int(self._earlier["falls"]) + self._robot.falls
        return {"robot_seconds": self._spent_s, "falls": falls}

    @contextmanager
    def _sitting(self) -> Iterator[None]:
        """However it ends, the robot's time is on record."""
        robot = self._robot
        robot.wait_until_ready()
        try:
            yield
            robot.wait_until(lambda: robot.executor.mode is Mode.DAMPED, LYING_DOWN_S)
        finally:
            if robot.moving_s:
                self._run.log(self._totals)

    def _begin(self) -> None:
        robot = self._robot
        if self._context.restarted:
            robot.ask("pause")
            robot.wait_until(lambda: not robot.executor.takes_trials, 5.0)
            return
        if not (robot.executor.consent or self._setup.unattended):
            self._say("hold the dead-man: the robot then stands up, and learns while you hold it")
        robot.start_walking()

    def _say(self, words: str) -> None:
        so_far = f"{self._spent_s:4.1f} s, {self._totals['falls']} falls"
        self._context.progress(min(1.0, self._spent_s / self._budget_s), f"{so_far}: {words}")
