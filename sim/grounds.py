"""What the robot stands on, and the walls around it. No ground has an edge."""

import mujoco
import numpy as np

from foal.core.description import LEGS
from foal.core.jit import jit
from foal.core.values import Array
from foal.sim.settings import SimConfig

PLANE, BOX = mujoco.mjtGeom.mjGEOM_PLANE, mujoco.mjtGeom.mjGEOM_BOX
UNSEEN = (0, 0, 0, 0)
TEND_S = 0.01  # between two calls of `Ground.tend`

SLIPPERY = 0.2  # friction

# The mattress is a damped spring, on foam that gives way under a load and is slow to come back.
SPRING_N_M, SPRING_LAG_S = 1400.0, 0.05  # for each point of contact
FOAM_N_M, DEEPEST_DENT_M, DENT_RADIUS_M = 1200.0, 0.05, 0.07
DENT_S, RECOVER_S = 0.3, 2.0  # time constants
DENTS = 4096  # the oldest has all but recovered when it is forgotten

# The doormat is a lattice of ribs, with square holes that a foot just fits.
PITCH_M, HOLE_M, HOLE_DEPTH_M = 0.1, 0.06, 0.025
RIBS = 7  # to each side of the trunk, which is farther than a leg reaches


def add_ground(spec: mujoco.MjSpec, config: SimConfig) -> None:
    spec.worldbody.add_light(
        type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, dir=(0.3, 0.3, -1), castshadow=False
    )
    planes = [geom for geom in spec.geoms if geom.type == PLANE]
    paired = {name for pair in spec.pairs for name in (pair.geomname1, pair.geomname2)}
    if config.terrain != "flat" and paired & {plane.name for plane in planes}:
        raise ValueError(f"its floor is in a <pair>, so it cannot become a {config.terrain} ground")
    floors = [plane for plane in planes if plane.contype or plane.conaffinity]
    if config.walls_m:
        _add_walls(spec, *config.walls_m)
    if floors and config.terrain in ("flat", "slippery"):
        return  # a second floor would double every contact
    for floor in floors:
        floor.contype, floor.conaffinity, floor.rgba = 0, 0, UNSEEN
    _add_tiles(spec)
    if config.terrain == "mattress":
        _add_mattress(spec)
    elif config.terrain == "doormat":
        _add_doormat(spec)
    else:
        floor = spec.worldbody.add_geom(type=PLANE, size=(0, 0, 1), material="foal_tiles")
        if rise := config.rise:
            floor.alt.type, floor.alt.zaxis = (
                mujoco.mjtOrientation.mjORIENTATION_ZAXIS,
                (-rise, 0, 1),
            )


def finish_ground(model: mujoco.MjModel, config: SimConfig) -> None:
    """What can only be set once the model is compiled."""
    if friction := config.friction or (config.terrain == "slippery" and SLIPPERY):
        model.geom_friction[:, 0] = friction
    if config.terrain == "mattress":
        for part in ("imu", *LEGS):
            # MuJoCo scales a contact's spring by the mass that it bears on, and by its impedance.
            per_kg = model.body_invweight0[model.site(f"foal_{part}").bodyid[0], 0]
            geom = model.geom("foal_top" if part == "imu" else f"foal_under_{part}")
            soft, hard = geom.solimp[:2]
            stiffness = SPRING_N_M * per_kg * (1 - soft) * (hard / soft) ** 2
            geom.solref = -stiffness, -stiffness * SPRING_LAG_S * soft / hard


class Ground:
    """Keeps the moving parts of a ground under the robot: the mattress's dents, and the ribs."""

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData, config: SimConfig) -> None:
        self._terrain, self._data = config.terrain, data
        self._feet = np.array([model.site(f"foal_{leg}").id for leg in LEGS])
        self._trunk_m = data.site("foal_imu").xpos
        self._dents, self._newest = np.zeros((DENTS, 3)), 0  # x, y and depth
        bodies = (model.body(index) for index in range(model.nbody))
        self._parts = np.array([x.mocapid[0] for x in bodies if x.name.startswith("foal_under")])

    def tend(self) -> None:
        data = self._data
        if self._terrain == "doormat":  # by whole holes, so that nothing seems to move
            data.mocap_pos[self._parts[0], :2] = np.rint(self._trunk_m[:2] / PITCH_M) * PITCH_M
        elif self._terrain == "mattress":
            feet_m = data.site_xpos[self._feet]
            self._newest = (self._newest + len(LEGS)) % DENTS
            depths_m = _tread(self._dents, self._newest, feet_m, data.sensordata[3:])
            data.mocap_pos[self._parts, 2] = -depths_m


@jit
def _tread(dents: Array, newest: int, feet_m: Array, loads_n: Array) -> Array:
    """Let the dents recover, add one under each foot, and return the depths of those."""
    dents[:, 2] *= 1 - TEND_S / RECOVER_S
    depths_m = np.zeros(len(feet_m))
    for foot, (foot_x_m, foot_y_m, _) in enumerate(feet_m):
        depth_m = 0.0
        for n in range(len(dents)):
            away = (
                (dents[n, 0] - foot_x_m) ** 2 + (dents[n, 1] - foot_y_m) ** 2
            ) / DENT_RADIUS_M**2
            if away < 1:
                depth_m = max(depth_m, dents[n, 2] * (1 - away))
        deeper_m = min(loads_n[foot] / FOAM_N_M, DEEPEST_DENT_M) - depth_m
        depths_m[foot] = depth_m + max(deeper_m, 0.0) * TEND_S / DENT_S
        dents[newest + foot] = foot_x_m, foot_y_m, depths_m[foot] * (deeper_m > 0)
    return depths_m


def _add_mattress(spec: mujoco.MjSpec) -> None:
    """Each lower leg has a floor of its own, at the depth of the dent that its foot is in."""
    # With MuJoCo's default friction cone, a contact this soft would also be slippery.
    spec.option.cone, spec.option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, 100
    soft = {"type": PLANE, "size": (0, 0, 1), "priority": 9, "solimp": (0.5, 0.95, 0.15, 0.5, 2)}
    soft["friction"] = 0.8, 0.005, 0.0001  # its priority overrides that of the feet
    _add_top(spec).add_geom(name="foal_top", material="foal_tiles", **soft)
    for leg in LEGS:
        under = _add_under(spec, f"foal_under_{leg}", (leg,))
        under.add_geom(name=under.name, rgba=UNSEEN, **soft)


def _add_doormat(spec: mujoco.MjSpec) -> None:
    """Only the lower legs can enter the holes. The rest of the robot lies on top."""
    _add_top(spec).add_geom(type=PLANE, size=(0, 0, 1), rgba=UNSEEN)
    mat = _add_under(spec, "foal_under", LEGS)
    mat.add_geom(type=PLANE, size=(0, 0, 1), pos=(0, 0, -HOLE_DEPTH_M), material="foal_tiles")
    half_m = np.array([(PITCH_M - HOLE_M) / 2, RIBS * PITCH_M, HOLE_DEPTH_M])
    for rib in range(-RIBS, RIBS + 1):
        at_m = np.array([rib * PITCH_M, 0, -HOLE_DEPTH_M])
        for axes in ([0, 1, 2], [1, 0, 2]):
            mat.add_geom(type=BOX, size=half_m[axes], pos=at_m[axes], rgba=(0.3, 0.2, 0.15, 1))


def _add_top(spec: mujoco.MjSpec) -> mujoco.MjsBody:
    """A body that all but the lower legs can touch."""
    top = spec.worldbody.add_body(name="foal_top")
    for name in _lower_legs(spec, LEGS):
        spec.add_exclude(bodyname1=top.name, bodyname2=name)
    return top


def _add_under(spec: mujoco.MjSpec, name: str, legs: tuple[str, ...]) -> mujoco.MjsBody:
    """A body that `Ground` moves, and that only these lower legs can touch."""
    touching = _lower_legs(spec, legs)
    for body in spec.bodies[1:]:
        if body.name not in touching:
            spec.add_exclude(bodyname1=name, bodyname2=body.name)
    return spec.worldbody.add_body(name=name, mocap=True)


def _lower_legs(spec: mujoco.MjSpec, legs: tuple[str, ...]) -> list[str]:
    for number, body in enumerate(spec.bodies):  # an exclusion goes by name
        body.name = body.name or f"foal_body_{number}"
    calves = [spec.site(f"foal_{leg}").parent for leg in legs]
    return [body.name for calf in calves for body in (calf, *calf.find_all("body"))]


def _add_walls(spec: mujoco.MjSpec, length_m: float, width_m: float) -> None:
    for x, y in ((1, 0), (-1, 0), (0, 1), (0, -1)):
        spec.worldbody.add_geom(
            type=PLANE,
            pos=(x * length_m / 2, y * width_m / 2, 0),
            xyaxes=(y, -x, 0, 0, 0, 1),
            size=((length_m if y else width_m) / 2, 0.5, 1),  # as drawn; it acts at any height
            friction=(0.6, 0.005, 0.0001),
            rgba=(0.8, 0.8, 0.7, 0.4),
        )


def _add_tiles(spec: mujoco.MjSpec) -> None:
    spec.add_texture(
        name="foal_tiles",
        type=mujoco.mjtTexture.mjTEXTURE_2D,
        builtin=mujoco.mjtBuiltin.mjBUILTIN_CHECKER,
        rgb1=(0.36, 0.45, 0.38),
        rgb2=(0.3, 0.38, 0.32),
        width=64,
        height=64,
    )
    tiles = spec.add_material(name="foal_tiles", texuniform=True, texrepeat=(2, 2))
    tiles.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = "foal_tiles"
