"""A robot as a Gymnasium environment, for your own learner."""

from collections.abc import Sequence
from pathlib import Path

from foal.console.options import Options, prepare
from foal.core.part import Link
from foal.nodes.fast import PATIENCE_S
from foal.nodes.graph import lockstep
from foal.runtime.env import RobotEnv
from foal.runtime.robot import READS, WRITES, Robot
from foal.skills.safe_walk import NAME, SafeWalk


def make_env(
    robot: str = "go2",
    settings: Sequence[str] = (),
    config: Path | None = None,
    seed: int = 0,
    live: bool = False,
    namespace: str = "",
) -> RobotEnv:
    """The tasks of safe-walk, simulated in lock-step. `settings` are as for `--set`.

    With `live` it joins a running daemon instead, and waits for a person to make that walk.
    """
    options = Options(robot, skill=NAME, set=tuple(settings), config=config, seed=seed)
    setup = prepare(options)
    link: Link
    if live:
        from foal.runtime.ros.link import RosLink  # imports rclpy

        link = RosLink(namespace, setup.settings.ros, READS, WRITES)
        client = Robot(link)
    else:
        client = Robot(lockstep(setup), PATIENCE_S)
    client.wait_until_ready()
    if not live:
        client.start_walking()
    return RobotEnv(client, SafeWalk(setup).task(), owns_link=True)
