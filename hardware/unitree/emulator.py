"""A simulated Go2 behind the real one's topics and types, on loopback."""

import time
from dataclasses import astuple
from math import inf
from pathlib import Path
from typing import Any

import numpy as np

from foal.core.config import Layer, unknown, validate
from foal.core.description import Description
from foal.core.errors import FoalError
from foal.core.part import Every
from foal.core.values import Pose, Push
from foal.hardware.unitree import messages, operator, remote
from foal.hardware.unitree.board import Board
from foal.hardware.unitree.built_in import MODES, MOVE_S, BuiltIn
from foal.hardware.unitree.bus import Bus, Raw
from foal.hardware.unitree.frames import CommandFrame
from foal.hardware.unitree.operator import Act
from foal.hardware.unitree.services import BAD_PARAMETER, OK, SPORT, SWITCHER, Server, Switch
from foal.hardware.unitree.settings import UnitreeConfig, motor_indices
from foal.sim.machine import Machine
from foal.sim.model import STEP_S
from foal.sim.settings import SimConfig, Trouble

JOINT_DAMPING_NM_S = 0.1  # as in Unitree's own simulator
LISTEN_S = 0.5  # for another robot
BACKLOG = 16


class Emulator:
    def __init__(
        self,
        robot: Description,
        config: UnitreeConfig,
        sim: SimConfig,
        seed: int = 0,
        folder: Path | None = None,
    ) -> None:
        if not config.simulated:
            raise FoalError(
                f"an emulator stays on loopback and off a real robot's domain 0, not {config.where}"
            )
        if sim.joint_damping_nm_s is None:
            sim = sim.model_copy(update={"joint_damping_nm_s": JOINT_DAMPING_NM_S})
        self._config, self._push_s, self._board = config.emulator, sim.push_s, Board(robot)
        self._machine = machine = Machine(robot, sim, seed, folder)
        self._rng = np.random.default_rng([seed, 1])
        self._built_in = BuiltIn(robot, machine.world, self._config.built_in == "stubborn")
        if self._config.built_in in ("standing", "stubborn"):
            self._stand_up()
        self._own_frame = CommandFrame(motor_indices(robot))
        self._own_frame.fields["sn"] = operator.BUILT_IN_SERIAL
        self._remote = remote.encode(()) if self._config.remote else remote.OFF
        self._steps = self._commands = self._rejected = self._fought = 0
        self._commanded_s = inf
        self._slow_due = Every(0.05)
        self._bus = Bus(config)
        self._open(config)

    def step(self, now_s: float) -> None:
        held = self._built_in.mode
        for server in self._servers:
            server.serve()
        if held and not self._built_in.mode:  # released: a robot that stands will drop
            self._machine.command(self._built_in.motors())
        heard = self._obey(now_s)
        for _ in range(self._machine.steps_due(now_s)):
            if self._built_in.mode:
                self._command_as_built_in(contested=heard)
                self._commanded_s = now_s
            self._machine.step()
            self._steps += 1
        if self._config.on_silence == "limp" and now_s - self._commanded_s > self._config.silence_s:
            self._machine.command(np.zeros_like(self._machine.motors))
        self._publish(now_s)

    def pose(self) -> Pose | None:
        """What motion capture has newly seen. That is no part of the robot, nor of its wire."""
        return self._machine.pose()

    def close(self) -> None:
        self._bus.close()

    def _stand_up(self) -> None:
        self._built_in.on_switcher(Switch.SELECT, {"name": MODES[0]})
        for _ in range(round(1.5 * MOVE_S / STEP_S)):
            self._machine.command(self._built_in.motors())
            self._machine.step()

    def _open(self, config: UnitreeConfig) -> None:
        bus = self._bus
        others = bus.reader(messages.STATE_TOPIC, messages.LowState, raw=True)
        time.sleep(LISTEN_S)
        if others.take():
            bus.close()
            raise FoalError(
                f"a robot already publishes {messages.STATE_TOPIC} in {config.where}."
                " Stop it, or choose another domain: --set unitree.domain=N"
            )
        self._servers = [Server(bus, operator.SERVICE, self._on_operator)]
        if self._config.built_in != "absent":
            self._servers.append(Server(bus, SWITCHER, self._built_in.on_switcher))
            self._servers.append(Server(bus, SPORT, self._built_in.on_sport))
        commands = messages.COMMAND_TOPIC, messages.LowCmd
        self._command_reader = bus.reader(*commands, raw=True, depth=BACKLOG)
        self._command_writer = bus.writer(*commands, raw=True)
        self._states = bus.writer(messages.STATE_TOPIC, messages.LowState, raw=True)
        self._slow_states = bus.writer(messages.SLOW_STATE_TOPIC, messages.LowState, raw=True)
        self._sticks = bus.writer(messages.REMOTE_TOPIC, messages.WirelessController)

    def _obey(self, now_s: float) -> bool:
        before = self._commands
        for sample in self._command_reader.take(BACKLOG):
            if (motors := self._board.obey(sample.wire)) is None:
                self._rejected += 1
                continue
            self._machine.command(motors)
            self._commands, self._commanded_s = self._commands + 1, now_s
            self._fought += bool(self._built_in.mode)
        return self._commands > before

    def _command_as_built_in(self, contested: bool) -> None:
        """It sends on the same topic as everyone, and in a contest the motors hear each in turn."""
        motors = self._built_in.motors()
        self._command_writer.write(Raw(self._own_frame.pack(motors)))
        if not contested or self._steps % 2:
            self._machine.command(motors)

    def _publish(self, now_s: float) -> None:
        if not (reading := self._machine.read(now_s)):
            return
        trouble, tick_ms = self._machine.trouble, round(self._steps * STEP_S * 1000)
        wire = self._board.report(reading, tick_ms, self._remote, trouble.imu == "xyzw")
        if trouble.corruption and self._rng.random() < trouble.corruption:
            spoilt = bytearray(wire)
            spoilt[self._rng.integers(4, len(wire))] ^= 1 << int(self._rng.integers(8))
            wire = bytes(spoilt)
        self._states.write(Raw(wire))
        if self._slow_due(now_s):
            self._slow_states.write(Raw(wire))
            if pad := remote.decode(self._remote):
                lx, ly, rx, ry = pad.axes
                keys = sum(down << bit for bit, down in enumerate(pad.buttons))
                self._sticks.write(messages.WirelessController(-lx, ly, -rx, ry, keys))

    def _on_operator(self, act: int, given: dict[str, Any]) -> tuple[int, dict[str, Any]]:
        try:
            if act == Act.AFFLICT:
                self._machine.afflict(validate(Trouble, [Layer("trouble", given)]))
            elif act == Act.REMOTE:
                self._remote = remote.encode(**given) if given else remote.OFF
            elif act == Act.PUSH:
                push = Push(np.array(given["force_n"], float).reshape(3), np.zeros(3))
                self._machine.hands.push(push, self._push_s)
            elif act == Act.SELECT and self._built_in.on_switcher(Switch.SELECT, given)[0] != OK:
                raise FoalError(unknown("mode", str(given.get("name")), MODES))
        except (FoalError, KeyError, TypeError, ValueError, OverflowError) as error:
            return BAD_PARAMETER, {"error": str(error)}
        return OK, self._report() if act == Act.REPORT else {}

    def _report(self) -> dict[str, Any]:
        world = self._machine.world
        counts = self._commands, self._rejected, self._fought
        arrays = world.qpos[world.addresses[:, 0]], self._machine.motors
        return {
            "truth": [np.asarray(x).tolist() for x in astuple(world.truth(self._steps * STEP_S))],
            "status": [self._built_in.mode, *counts, *(x.tolist() for x in arrays)],
        }
