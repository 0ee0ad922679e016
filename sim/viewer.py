"""MuJoCo's viewer, in a process of its own. It only reads the world, so it moves nothing."""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

import mujoco
import numpy as np

from foal.core.description import Description
from foal.sim.grounds import Ground
from foal.sim.model import build_model
from foal.sim.settings import SimConfig
from foal.sim.world import WORLD_FILE

FRAME_S = 1 / 30


def show(robot: Description, config: SimConfig, folder: Path, stop: Callable[[], bool]) -> None:
    if not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        print("foal: there is no display, so going on without the viewer", file=sys.stderr)
        return
    from mujoco.viewer import launch_passive  # loads OpenGL

    os.nice(19)
    model = build_model(robot, config)
    data, path = mujoco.MjData(model), folder / WORLD_FILE
    ground = Ground(model, data, config)
    with launch_passive(model, data, show_left_ui=False, show_right_ui=False) as viewer:
        viewer.opt.geomgroup[3] = True  # where models without meshes keep their shapes
        viewer.cam.type, viewer.cam.distance = mujoco.mjtCamera.mjCAMERA_TRACKING, 1.8
        viewer.cam.trackbodyid, viewer.cam.elevation = model.site("foal_imu").bodyid[0], -20
        while viewer.is_running() and not stop():
            if path.exists():
                data.qpos[:] = np.fromfile(path, count=model.nq)
                ground.tend()
                mujoco.mj_forward(model, data)
            viewer.sync()
            time.sleep(FRAME_S)
