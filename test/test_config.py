"""Settings and robot files, as people really save them."""

import pytest

from foal.console.options import Options, prepare
from foal.core.config import MAX_FILE_BYTES, SHIPPED, read_layer
from foal.core.description import load_description
from foal.core.errors import FoalError

SETTINGS = """# café floor
sim:
  delay_s: 0.001
  sensors:
    dead_feet: [FL]
walk:
  robot_seconds: 10
  planner:
    method: cem
ros:
  realtime: false
"""
GO2 = (SHIPPED / "robots" / "go2.yaml").read_text()
SAVED = {
    "plain": str.encode,
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "document marks": lambda text: f"---\n{text}...\n".encode(),
    "trailing spaces": lambda text: text.replace("\n", "  \n").encode(),
}


@pytest.fixture
def load(tmp_path):
    def load(content, *settings):
        path = tmp_path / "mine.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return prepare(Options(skill="walk", out=tmp_path / "run", config=path, set=settings))

    return load


def assert_read_right(setup):
    sim, walk = setup.backend_config, setup.skill_config
    assert (sim["delay_s"], sim["sensors"]["dead_feet"]) == (0.001, ["FL"])
    assert (walk["robot_seconds"], walk["planner"]["method"]) == (10, "cem")
    assert setup.settings.ros.realtime is False


@pytest.mark.parametrize("way", SAVED)
def test_files_read_the_same_however_they_were_saved(load, tmp_path, go2, way):
    assert_read_right(load(SAVED[way](SETTINGS)))
    (path := tmp_path / "robot.yaml").write_bytes(SAVED[way](GO2))
    assert load_description(str(path)).model_copy(update={"source": "go2"}) == go2


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *[("0.001", number) for number in ("1e-3", "1E-3", ".001", "'0.001'")],
        *[("false", word) for word in ("no", "Off", "FALSE")],
        ("10", "010"),
        ("FL", "fl"),
        ("method: cem", "Method: CEM"),
        ("sim:", "SIM:"),
        ("ros:", "driver:\n  # command_timeout_s: 1\nros:"),
        ("  planner:", "  fit:\n    # updates: 1\n  planner:"),
    ],
)
def test_values_read_the_same_however_they_were_typed(load, old, new):
    assert_read_right(load(SETTINGS.replace(old, new)))


def test_set_overrides_the_file_and_the_last_set_wins(load):
    setup = load(SETTINGS, "sim.delay_s=0.02", "Sim.Delay_s = 0.03", "sim.sensors.imu_tilt_deg=2")
    assert setup.backend_config["delay_s"] == 0.03
    assert setup.backend_config["sensors"]["dead_feet"] == ["FL"]
    with pytest.raises(FoalError, match=r"^--set sim\.delay_s=9: sim\.delay_s"):
        load(SETTINGS, "sim.delay_s=9")


def test_a_file_of_comments_changes_nothing(load):
    assert load("# nothing yet\n").settings.driver.command_timeout_s == 0.05


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("  sensors:", "  delay_s: 0.1\n  sensors:", "line 4: delay_s is given twice"),
        ("ros:", "Sim:", "line 10: sim is given twice"),
        ("delay_s", "dealy_s", "Did you mean delay_s"),
        ("method", "metod", "walk.planner.metod: .*Did you mean method"),
        ("walk:", "wakl:", "Did you mean walk"),
        ("  delay_s", "\tdelay_s", r"line 3: .*\\t"),
        ("0.001", "0.001\t", r"line 3: .*\\t"),
        ("0.001", "10", "sim.delay_s: .*0.2, got '10'"),
        ("0.001", "0,001", "sim.delay_s: .*number"),
        ("0.001", "1 ms", "sim.delay_s: .*number"),
        ("0.001", "nan", "sim.delay_s"),
        ("0.001", "", "sim.delay_s"),
        ("0.001", "!!float soon", "tag"),
        ("0.001", "!!python/name:os.getcwd", "line 3: .*tag"),
        ("[FL]", "[FL", "line 6"),
        ("[FL]", "[LF]", "'FL', 'FR'"),
        ("ros:", "executor: {tilt_limit_rad: 45}\nros:", "tilt_limit_rad"),
        (SETTINGS, "- sim", "key: value"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_in_the_settings_names_its_file_and_place(load, old, new, cause):
    with pytest.raises(FoalError, match=f"mine.yaml: .*{cause}"):
        load(SETTINGS.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[-1.0472, 1.0472]", "[-60, 60]", "range_rad.*radians, not degrees"),
        ("[-1.0472, 1.0472]", "[1, -1]", "low to high"),
        ("thigh_m: 0.213", "thigh_m: 213", "geometry.thigh_m"),
        ("torque_nm: 45.43", "torque_nm: .inf", "joints.2.torque_nm"),
        ("torque_nm: 45.43", "torque: 45.43", "Did you mean torque_nm"),
        ("name: RR_calf", "name: RL_calf", "RL_calf_joint is listed twice"),
        ("  - {<<: *calf, name: RR_calf_joint}\n", "", "12"),
        ("damped: {kp: 0", "damped: {kp: 5", "safe state"),
        ("  get_up: {", "  getup: {", "no set named get_up"),
        ("  walk: {kp", "  walk: {p", "gains.walk.p: unknown key"),
        ("  lie: [", "  lie: [2, 1, -2]  # [", "poses.lie: .* outside the range of FL_hip_joint"),
        ("mass_kg: 6.921", "mass_kg: 0", "mass_kg"),
        ("[0.02448, ", "[9, ", "inertia"),
    ],
)
def test_a_mistake_in_a_robot_file_names_its_place(tmp_path, old, new, cause):
    (path := tmp_path / "robot.yaml").write_text(GO2.replace(old, new))
    with pytest.raises(FoalError, match=f"robot.yaml: .*{cause}"):
        prepare(Options(robot=str(path)))


def bomb(first, following):
    lines = [f"a{n}: &a{n} " + following.format(f"*a{n - 1}, " * 9) for n in range(1, 7)]
    return "\n".join([f"a0: &a0 {first}", *lines]).encode()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"#" * (MAX_FILE_BYTES + 1), "larger than"),
        (bomb("[x]", "[{}]"), "aliases"),
        (bomb("{x: 1}", "{{<<: [{}]}}"), "aliases"),
        (b"sim: &a {sensors: *a}", "aliases"),
        (b"[" * 5000, "nested too deeply"),
        (SETTINGS.encode("cp1252"), "not UTF-8"),
    ],
    ids=["huge", "aliases", "merges", "recursive", "deep", "cp1252"],
)
def test_an_unreasonable_file_is_refused(load, content, cause):
    with pytest.raises(FoalError, match=cause):
        load(content)


def test_an_override_of_a_merged_key_is_not_a_doubled_key(tmp_path):
    (path := tmp_path / "merged.yaml").write_text("a: [&a {x: 1}, &b {<<: *a, x: 2}]\nb: {<<: *b}")
    assert read_layer(path).tree["b"] == {"x": "2"}
