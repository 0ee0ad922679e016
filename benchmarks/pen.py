"""Whether a simulated robot keeps to its pen while it learns, judged by where it truly is."""

import contextlib
import io
import shutil

import harness
import numpy as np

from foal.console.options import Options, prepare
from foal.core import topics
from foal.core.errors import FoalError
from foal.core.parallel import local_map
from foal.core.run import Run
from foal.core.values import Mode, Odometry
from foal.nodes.fast import PATIENCE_S
from foal.nodes.graph import lockstep
from foal.nodes.learner import learn
from foal.nodes.setup import Setup
from foal.runtime.lockstep import Lockstep
from foal.skills.outing import angles
from foal.skills.walk import Walk, evaluate

WALK_AREA_M = 3.0, 3.0
BODY_M = 0.70, 0.31  # a Go2's length and width as it stands
BACK_IN_M = 0.1  # so that a robot which dithers on the line leaves only once


class Referee:
    """Watches a lock-step graph. Its pen lies about where the robot first walks, as foal's does."""

    def __init__(self, link: Lockstep, area_m: tuple[float, float]) -> None:
        self._half_m, self._walked = np.array(area_m) / 2, False
        self._truth: list[Odometry] = []
        link.listen(topics.MODE, self._hear_mode)
        link.listen(topics.GROUND_TRUTH, self._hear_truth)

    def _hear_mode(self, mode: Mode) -> None:
        self._walked |= mode is Mode.WALKING

    def _hear_truth(self, truth: Odometry) -> None:
        if self._walked:
            self._truth.append(truth)

    @property
    def outside(self) -> bool:
        """Whether the base is out of the pen now."""
        return bool(self._truth) and self._inside_m(self._track([0, -1])[0])[-1] < 0

    def figures(self) -> harness.Figures:
        """Exits of the base and of any corner of the body, and the base's least way to a side."""
        at_m, heading = self._track(range(len(self._truth)))
        corners_m = [complex(x * BODY_M[0], y * BODY_M[1]) / 2 for x in (1, -1) for y in (1, -1)]
        base_m = self._inside_m(at_m)
        body_m = np.min([self._inside_m(at_m + heading * c) for c in corners_m], axis=0)
        return {
            "exits": _exits(base_m),
            "body_exits": _exits(body_m),
            "nearest_m": float(base_m.min()),
        }

    def _track(self, moments) -> tuple[np.ndarray, np.ndarray]:
        """Positions and headings at these moments, from those at the first."""
        truths = [self._truth[moment] for moment in moments]
        heading = np.exp(1j * angles(truths)[:, 2])
        at_m = np.array([complex(*truth.position_m[:2]) for truth in truths])
        return (at_m - at_m[0]) / heading[0], heading / heading[0]

    def _inside_m(self, at_m: np.ndarray) -> np.ndarray:
        return (self._half_m - np.abs([at_m.real, at_m.imag]).T).min(axis=1)


def _exits(inside_m: np.ndarray) -> int:
    outside = inside_m[(inside_m < 0) | (inside_m > BACK_IN_M)] < 0
    return int((outside[1:] & ~outside[:-1]).sum())


def refereed_lesson(setup: Setup, area_m: tuple[float, float]) -> harness.Figures:
    """Learn in lock-step. `stuck` is 1 if the lesson ended early, for want of a person."""
    link = lockstep(setup)
    referee, stuck = Referee(link, area_m), True
    with contextlib.redirect_stderr(io.StringIO()), contextlib.suppress(FoalError):
        learn(setup, link, restarted=False, patience_s=PATIENCE_S)
        stuck = False
    return referee.figures() | {"stuck": int(stuck)}


def walk_pen(seed, options) -> harness.Figures:
    """`foal learn walk` on odometry alone, and as a control the same with no pen."""
    figures = {}
    for name, area_m in (("walk_pen", list(WALK_AREA_M)), ("walk_no_pen", "null")):
        shutil.rmtree(out := options.folder / name, ignore_errors=True)
        lesson = Options(skill="walk", out=out, seed=seed, set=(f"consent.area_m={area_m}",))
        found = refereed_lesson(prepare(lesson), WALK_AREA_M)
        found["falls"] = Walk.summary(Run(out))["falls"]
        if name == "walk_pen":
            found |= evaluate.tracking(prepare(Options(run=(out,), seed=seed)), local_map)
        figures |= {f"{name}_{key}": value for key, value in found.items()}
    return figures


if __name__ == "__main__":
    harness.main({"walk_pen": walk_pen})
