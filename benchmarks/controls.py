"""Planners that learn no model, to show beside the one that does. They share its stepping prior."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from foal.core.values import Array, Plan, PlanRequest, Weights
from foal.nodes.graph import lockstep
from foal.nodes.planner import Planner
from foal.nodes.setup import Setup
from foal.policies.mpc import observation as seen
from foal.policies.mpc.planner import Mpc
from foal.runtime.lockstep import Lockstep
from foal.skills.walk import Walk
from foal.skills.walk.problem import ACTION_LIMIT, PRACTISED_M_S

FULL_TRUST = {ACTION_LIMIT: np.ones(1), PRACTISED_M_S: np.array([10.0])}


class RuleBased(Mpc):
    """Asks a rule for one action, and holds it. Its plans travel like the learned planner's."""

    def __init__(self, walk: Walk, rule: Callable[[PlanRequest], Array]) -> None:
        super().__init__(walk.problem(), walk.config.planner, seed=0)
        self.rule = rule

    def plan(self, request: PlanRequest) -> Plan:
        actions = np.tile(np.clip(self.rule(request), -1, 1), (self._config.horizon_steps, 1))
        self._last = Plan(request.step, request.step + 1, actions)
        return self._last


def _graph(setup: Setup, mpc: Mpc, weights: dict[str, Array]) -> Lockstep:
    link = lockstep(setup)
    link.start(Planner(mpc, Weights(0, weights | FULL_TRUST)))
    return link


@dataclass(frozen=True)
class Constant:
    """One gait, reached as the command ramps up. All zeros is the prior alone."""

    action: tuple[float, ...] = (0.0,) * 6

    def __call__(self, setup: Setup) -> Lockstep:
        walk, share = Walk(setup), [0.0]

        def rule(request: PlanRequest) -> Array:
            share[0] = min(1.0, share[0] + 0.04) if request.goal[0] > 0 else 0.0
            return share[0] * np.array(self.action)

        return _graph(setup, RuleBased(walk, rule), walk.problem().blank_weights())


def hand_written(setup: Setup) -> Lockstep:
    """stride = stance time x (command + 1.5/s x integrated error), with heading feedback."""
    walk = Walk(setup)
    gait, integral, last_step = walk.config.gait, np.zeros(2), [0]
    stance_s = gait.duty / gait.frequency_hz
    reach = np.multiply(gait.reach.stride, (walk.gait.leg_m, walk.gait.leg_m, 1))

    def rule(request: PlanRequest) -> Array:
        command, heading_error_rad = request.goal[:3], request.goal[5]
        dt_s = gait.step_s * min(max(request.step - last_step[0], 0), 5)
        last_step[0] = request.step
        error = command[:2] - request.state[seen.COMMANDED[:2]]
        integral[:] = np.clip(integral + dt_s * error, -1, 1)
        stride = stance_s * (command + np.append(1.5 * integral, -3 * heading_error_rad))
        return np.array([0, *(stride / reach), 0, 0])

    return _graph(setup, RuleBased(walk, rule), walk.problem().blank_weights())


def hand_written_slow_trot(setup: Setup) -> Lockstep:
    """The same rule on the plain trot that it was written for, whose stance time is 0.2 s."""
    trot = {"frequency_hz": 2.5, "duty": 0.5, "lateness": 0, "lift": 0.235}
    gait = setup.skill_config["gait"] | trot | {"stance": (-0.14, 0, -0.68)}
    return hand_written(
        setup.model_copy(update={"skill_config": setup.skill_config | {"gait": gait}})
    )


def untrained(setup: Setup) -> Lockstep:
    """The learned planner, on the network that learning starts from."""
    from foal.skills.walk import learn

    walk = Walk(setup)
    network = learn.untrained(walk.problem(), walk.config, setup.seed)
    return _graph(setup, Mpc(walk.problem(), walk.config.planner, setup.seed), network.to_arrays())
