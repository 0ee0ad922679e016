"""The simulated robot has what a real one has, and takes the user's own model."""

import numpy as np
import pytest
from rig import Rig

from foal.console.options import Options, prepare
from foal.core import topics
from foal.core.description import pose_rad
from foal.core.errors import DeviceError, FoalError
from foal.core.kinematics import attitude
from foal.core.part import Inbox, Outbox
from foal.core.values import Push
from foal.hardware.sim_bridge import SimBridge
from foal.sim.settings import SensorConfig, SimConfig

QUIET = {
    name: 0 for name in SensorConfig.model_fields if {"noise", "bias", "drift"} & {*name.split("_")}
}
FLOOR = '<geom type="plane" size="0 0 1"/>'


class Sim:
    def __init__(self, robot, seed=0, folder=None, **config):
        self.bridge = SimBridge(robot, SimConfig(**config), seed, folder)
        self.world, self.now_s, self._robot = self.bridge.world, 0.0, robot

    def run(self, ticks, motors=None):
        readings = []
        for _ in range(ticks):
            if motors is not None:
                self.bridge.write(motors)
            self.now_s += 0.002
            readings.append(self.bridge.read(self.now_s))
        return readings

    def stand(self):
        lie, stand = pose_rad(self._robot.poses.lie), pose_rad(self._robot.poses.stand)
        for share in np.linspace(0, 1, 40):
            self.run(10, pd(lie + share * (stand - lie), 80, 3))
        self.run(300)
        return self


def pd(position, kp, kd):
    return np.array([np.broadcast_to(row, 12) for row in (position, 0, kp, kd)], dtype=float)


def mjcf(folder, floor="", free="<freejoint/>", thigh_m=0.213, edit=("", "")):
    """A Go2 of sticks, with its legs in another order and motors, a sensor and a key of its own."""
    legs = motors = ""
    for leg, x, y in (("RR", -1, -1), ("FR", 1, -1), ("RL", -1, 1), ("FL", 1, 1)):
        legs += f"""<body pos="{0.1934 * x} {0.0465 * y} 0">
          <joint name="{leg}_hip_joint" axis="1 0 0"/><geom size="0.03" mass="0.7"/>
          <body pos="0 {0.0955 * y} 0">
            <joint name="{leg}_thigh_joint"/><geom size="0.02" mass="1"/>
            <body pos="0 0 {-thigh_m}">
              <joint name="{leg}_calf_joint" range="-156 -48"/>
              <geom size="0.022" pos="0 0 -0.213" mass="0.2"/>
            </body></body></body>"""
        motors += f'<position name="{leg}" joint="{leg}_thigh_joint" kp="500"/>'
    text = f"""<mujoco><option timestep="0.01"/>
      <default><joint axis="0 1 0" damping="1" armature="0.01"/></default>
      <worldbody>{floor}
        <body name="ball" pos="3 0 0.1"><freejoint/><geom size="0.1" mass="1"/></body>
        <body name="torso" pos="0 0 0.5">{free}
          <geom type="box" size="0.19 0.05 0.06" mass="7"/>{legs}</body></worldbody>
      <actuator>{motors}</actuator><sensor><actuatorfrc actuator="FL"/></sensor>
      <keyframe><key ctrl="1 1 1 1"/></keyframe></mujoco>"""
    (path := folder / "mine.xml").write_text(text.replace(*edit))
    return path


def ticks_until_pushed(sim):
    for tick in range(100):
        sim.run(1, pd(3.0, 500, 0))
        if np.abs(sim.world.torque_nm).max() > 20:
            sim.run(30, pd(0, 0, 0))
            return tick
    return None


@pytest.mark.parametrize(
    ("config", "ticks"), [({}, 5), ({"delay_s": 0}, 0), ({"delay_s": 0.03}, 15)]
)
def test_commands_reach_the_motors_after_the_delay(go2, config, ticks):
    assert ticks_until_pushed(Sim(go2, **config)) == ticks


def test_jitter_varies_the_delay_within_its_bounds(go2):
    sim = Sim(go2, delay_s=0.02, jitter_s=0.01)
    delays = {ticks_until_pushed(sim) for _ in range(20)}
    assert len(delays) > 2
    assert delays <= set(range(5, 16))


@pytest.mark.parametrize("sign", [-1, 1])
def test_motors_are_pd_up_to_their_torque_limit(go2, sign):
    sim = Sim(go2, delay_s=0)
    position, speed = sim.world.qpos[7:].copy(), sim.world.qvel[6:].copy()
    sim.run(1, pd(position + sign * 0.1, 50, 2))
    assert sim.world.torque_nm[6:] == pytest.approx(sign * 5 - 2 * speed)
    sim.run(1, pd(sign * 100, 50, 2))
    assert sim.world.torque_nm[6:] == pytest.approx(sign * np.array([23.7, 23.7, 45.43] * 4))


def test_foot_forces_are_raw_counts_with_an_offset_and_a_gain_for_each_foot(go2):
    sim = Sim(go2, sensors=QUIET | {"dead_feet": ["rl"]}).stand()
    loaded, force_n = sim.run(1)[0].feet.counts, sim.world.data.sensordata[3:].copy()
    sim.world.position_m[2] += 1
    offsets = sim.run(2)[1].feet.counts
    assert force_n.sum() == pytest.approx(15.206 * 9.81, rel=0.03)
    assert np.array_equal(loaded, np.rint(loaded))
    gains = (loaded - offsets) / force_n
    assert gains[2] == 0
    assert ((gains > 0.55) & (gains < 1.65)).sum() == 3
    assert len(set(offsets)) == len(set(gains.round(2))) == 4


def test_foot_offsets_drift(go2):
    readings = Sim(go2, sensors=QUIET | {"foot_drift_counts": 20}).run(500)
    assert np.abs(readings[-1].feet.counts - readings[0].feet.counts).max() > 10


def test_sensors_are_noisy_and_biased_as_set(go2):
    sensors = QUIET | {"joint_noise_rad": 0.01, "gyro_noise_rad_s": 0.1, "gyro_bias_rad_s": 1}
    sim = Sim(go2, sensors=sensors).stand()
    readings = sim.run(500)
    errors = np.array([r.joints.position_rad for r in readings]) - sim.world.qpos[7:]
    gyro = np.array([r.imu.angular_velocity_rad_s for r in readings])
    assert errors.std(axis=0) == pytest.approx(0.01, rel=0.2)
    assert gyro.std(axis=0) == pytest.approx(0.1, rel=0.2)
    assert np.abs(gyro.mean(axis=0)).max() > 0.1


def test_a_tilted_imu_agrees_with_itself_about_gravity(go2):
    sim = Sim(go2, sensors=QUIET | {"imu_tilt_deg": 10}).stand()
    imu = sim.run(200)[-1].imu
    rotation = attitude(imu.quat_to_world_wxyz[None])[0][0]
    assert rotation @ imu.acceleration_m_s2 == pytest.approx([0, 0, 9.81], abs=0.05)
    assert np.degrees(np.arccos(rotation[:, 2] @ sim.world.rotation[:, 2])) == pytest.approx(10)


@pytest.mark.parametrize(("force_n", "impulse_n_s"), [(100, 10), (np.nan, 0)])
def test_a_push_gives_its_impulse_once(go2, force_n, impulse_n_s):
    sim = Sim(go2, payload_kg=2).stand()
    sim.world.position_m[2] += 5
    push = Push(np.array([0, force_n, 0]), np.zeros(3))
    sim.bridge.exchange(0, Inbox({topics.PUSH: [push]}), Outbox())
    sim.run(100)
    before_m = sim.world.data.subtree_com[1, 1]
    sim.run(100)
    speed_m_s = (sim.world.data.subtree_com[1, 1] - before_m) / 0.2
    assert 17.206 * speed_m_s == pytest.approx(impulse_n_s, abs=0.2)


def poses(sim, ticks, **trouble):
    outbox = Outbox()
    sim.bridge.exchange(sim.now_s, Inbox({topics.TROUBLE: [trouble]}), outbox)
    for _ in range(ticks):
        sim.run(1)
        sim.bridge.exchange(sim.now_s, Inbox(), outbox)
    return [value for topic, value in outbox.messages if topic is topics.POSE]


def test_motion_capture_is_noisy_and_has_a_frame_of_its_own(go2):
    sim = Sim(go2, pose={"start_m": (1, 2), "start_yaw_rad": np.pi / 2})
    sim.world.position_m[0] = 0.5
    seen = poses(sim, 2000)
    positions_m = np.array([pose.position_m for pose in seen])
    yaws_rad = attitude(np.array([pose.quat_to_world_wxyz for pose in seen]))[1][:, 2]
    assert len(seen) == pytest.approx(120, abs=1)
    assert positions_m.mean(axis=0) == pytest.approx([1, 2.5, sim.world.height_m], abs=0.015)
    assert positions_m.std(axis=0) == pytest.approx(0.02, rel=0.25)
    assert (yaws_rad.mean(), yaws_rad.std()) == pytest.approx((np.pi / 2, 0.02), abs=0.007)


def test_motion_capture_is_late_and_can_be_lost_or_switched_off(go2):
    sim = Sim(go2, pose={"delay_s": 0.1})
    assert not poses(sim, 49)
    assert poses(sim, 3)
    assert not poses(sim, 100, pose_lost=True)
    assert poses(sim, 20)
    assert not poses(Sim(go2, pose={"rate_hz": 0}), 100)


def test_motion_capture_leaves_the_other_sensors_as_they_were(go2):
    watched, alone = Sim(go2), Sim(go2, pose={"rate_hz": 0})
    poses(watched, 50), poses(alone, 50)
    assert np.array_equal(*(sim.run(1)[0].joints.position_rad for sim in (watched, alone)))


def test_the_world_keeps_time_with_a_caller_at_200_hz(go2):
    machine = Sim(go2).bridge.machine
    assert sum(machine.steps_due(tick / 200) for tick in range(201)) == 501


def test_a_stall_pauses_the_world_rather_than_replaying_it(go2):
    sim = Sim(go2)
    sim.run(1)
    before_s = sim.world.data.time
    sim.bridge.read(3600.0)
    assert 0 < sim.world.data.time - before_s < 0.05


def test_a_diverged_world_is_a_fault_and_is_not_put_back(go2, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # MuJoCo writes a log
    sim = Sim(go2)
    sim.world.velocity_m_s[2] = 1e12
    with pytest.raises(DeviceError, match="diverged"):
        sim.run(3)


def test_a_restarted_bridge_finds_the_world_as_it_left_it(go2, tmp_path):
    first = Sim(go2, folder=tmp_path).stand()
    left = first.world.qpos.copy()
    assert left[2] > 0.2
    assert Sim(go2, folder=tmp_path).world.qpos == pytest.approx(left, abs=0.005)


@pytest.mark.parametrize(
    "floor", ["", FLOOR, FLOOR.replace("/>", ' contype="0" conaffinity="0"/>')]
)
def test_a_users_model_stands_on_exactly_one_floor(tmp_path, floor):
    rig = Rig(prepare(Options(mjcf=mjcf(tmp_path, floor))), tmp_path).reach("standing")
    model = rig.world.model
    assert rig.on_its_feet
    assert model.body_mass.sum() == pytest.approx(15.6)
    assert (model.geom_contype[model.geom_bodyid == 0] != 0).sum() == 1
    assert (model.nu, model.opt.timestep) == (0, 0.002)


def test_a_users_joints_are_matched_by_name(go2, tmp_path):
    sim = Sim(go2, mjcf=mjcf(tmp_path), sensors=QUIET)
    sim.world.position_m[2] += 5
    target = pose_rad(go2.poses.stand) + np.arange(12) / 50
    joints = sim.run(300, pd(target, 60, 1))[-1].joints
    assert [sim.world.data.joint(name).qpos[0] for name in joints.names] == pytest.approx(
        target, abs=0.005
    )
    assert joints.position_rad == pytest.approx(target, abs=0.005)


@pytest.mark.parametrize(
    ("flaw", "cause"),
    [
        ({"edit": ("</mujoco>", "")}, "XML"),
        ({"edit": ("FL_calf_joint", "knee")}, "no joint 'FL_calf_joint'.*knee"),
        ({"edit": ('type="box"', 'type="mesh" mesh="lost"')}, "lost"),
        ({"edit": ('axis="1 0 0"', 'axis="-1 0 0"')}, "FL foot is .* mm from"),
        ({"free": ""}, "'torso'.*freejoint"),
        ({"thigh_m": 0.22}, "7 mm from"),
    ],
)
def test_a_bad_model_gets_one_line_that_names_it(tmp_path, flaw, cause):
    with pytest.raises(FoalError, match=f"mine.xml: .*{cause}") as error:
        prepare(Options(mjcf=mjcf(tmp_path, **flaw)))
    assert "\n" not in str(error.value)
