"""The controller of each mode, and the blend from one to the next."""

from foal.core.description import Description
from foal.core.guard import all_finite
from foal.core.part import Inbox, Outbox
from foal.core.protocols import Controller, LearnedController, RobotState
from foal.core.values import STILL, JointCommand, Mode, Velocity
from foal.nodes.blend import Blend
from foal.nodes.driver import EXECUTOR
from foal.nodes.repertoire import Repertoire
from foal.policies.getup import GetUp
from foal.policies.postures import Lower, Rise, Script


class Controllers:
    def __init__(
        self, robot: Description, skill: LearnedController | None, made_up: RobotState
    ) -> None:
        self._names, self._blend, self.get_up = robot.joint_names, Blend(), GetUp(robot)
        self.of: dict[Mode, Controller] = {
            Mode.RISING: Rise(robot),
            Mode.STANDING: Script(robot),
            Mode.LOWERING: Lower(robot),
            Mode.GETTING_UP: self.get_up,
        } | ({Mode.WALKING: skill} if skill else {})
        all_finite(made_up.joint_position_rad)  # compile now, like the skills
        for each in skill.controllers if isinstance(skill, Repertoire) else filter(None, [skill]):
            _compile(each, made_up)

    def start(self, mode: Mode, state: RobotState, blend: bool) -> None:
        self._blend = Blend(self._blend.last if blend else None, state.stamp_s)
        if mode is not Mode.DAMPED:
            self.of[mode].start(state)

    def step(self, mode: Mode, state: RobotState, command: Velocity) -> JointCommand:
        """Raises whatever a skill does."""
        stamp_s = state.stamp_s
        targets = self.of[mode].step(state, command, stamp_s)
        if not (all_finite(targets.position_rad) and all_finite(targets.velocity_rad_s)):
            raise ValueError("its joint targets are not finite")
        targets = self._blend(targets, stamp_s)
        motion = targets.position_rad, targets.velocity_rad_s
        return JointCommand(stamp_s, EXECUTOR, targets.gain_set, self._names, *motion)


def _compile(skill: LearnedController, state: RobotState) -> None:
    """Run made-up ticks through the skill's maths, so that no real tick has to compile it."""
    skill.start(state)
    skill.exploration = 1.0
    for tick in range(30):
        skill.step(state, STILL, 0.01 * tick)
    skill.exploration = None
    skill.take_steps()
    skill.exchange(0.0, Inbox(), Outbox())
    skill.start(state)
