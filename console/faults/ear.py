"""A bench's connection to the graph: what it has heard, and what it keeps sending."""

import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest import mock

from foal.core import topics
from foal.core.part import Qos, T, Topic
from foal.runtime.ros import discovery
from foal.runtime.ros.link import RosLink
from foal.runtime.ros.port import Port
from foal.runtime.settings import RosConfig

READS = (
    *(topics.MODE, topics.DRIVER_STATE, topics.EXECUTOR_STATE),
    *(topics.WARNING, topics.DIAGNOSTICS, topics.GROUND_TRUTH),
)
WRITES = (topics.JOY, topics.CMD_VEL, topics.JOINT_COMMAND, topics.PUSH, topics.TROUBLE)
REPEAT_S = 0.02

_transport: dict[str, str] = {}


def _own_transport(config: RosConfig, folder: Path) -> dict[str, str]:
    """Its variables. Fast DDS remembers the first profile, and complains of a second."""
    if not _transport:
        before = dict(os.environ)
        discovery.use_own_transport(config, folder)
        _transport.update(os.environ.items() - before.items())
    return _transport


class Ear:
    def __init__(
        self, namespace: str, config: RosConfig, patience_s: float, folder: Path | None
    ) -> None:
        """With a folder it uses foal's own transport, which leaves no file in /dev/shm.

        That choice lasts for the process, so it is not for one that has other uses for ROS.
        """
        with mock.patch.dict(os.environ):  # foal's nodes are to choose for themselves
            self._variables = _own_transport(config, folder) if folder else {}
            os.environ.update(self._variables)
            self.link = RosLink(namespace, config, READS, WRITES, "foal_test", None, patience_s)
        self._namespace, self._config = namespace, config
        self._heard: dict[Topic[Any], list[Any]] = defaultdict(list)
        self._taps: list[tuple[Port, list[Any]]] = []
        self._repeated: dict[object, Callable[[], None]] = {}
        self._sending, self._closing = threading.Lock(), threading.Event()
        self._repeater = threading.Thread(target=self._keep_sending, daemon=True)
        self._repeater.start()

    def close(self) -> None:
        self._closing.set()
        self._repeater.join()
        self.link.close()

    def poll(self) -> None:
        for topic, values in self.link.poll().messages.items():
            self._heard[topic] += values
        for port, heard in self._taps:
            for values in port.take().values():
                heard += values

    def all(self, topic: Topic[T]) -> list[T]:
        return self._heard[topic]

    def forget(self, keep: int) -> None:
        for values in self._heard.values():
            del values[: len(values) - keep]

    def send(self, topic: Topic[T], value: T) -> None:
        with self._sending:
            self.link.send(topic, value)

    def repeat(self, key: object, send: Callable[[], None] | None) -> None:
        """At once, and then 50 times a second, until None or another takes this key."""
        with self._sending:
            self._repeated.pop(key, None)
            if send:
                self._repeated[key] = send
                send()

    def stream(self, topic: Topic[T], value: T | None, key: str = "") -> None:
        self.repeat((topic, key), None if value is None else lambda: self.link.send(topic, value))

    def hush(self) -> None:
        with self._sending:
            self._repeated.clear()

    @contextmanager
    def repeating(self, send: Callable[[], None]) -> Iterator[None]:
        self.repeat(send, send)
        try:
            yield
        finally:
            self.repeat(send, None)

    @contextmanager
    def streaming(self, topic: Topic[T], value: T) -> Iterator[None]:
        with self.repeating(lambda: self.link.send(topic, value)):
            yield

    @contextmanager
    def stranger(
        self, reads: Sequence[Topic[Any]] = (), writes: Sequence[Topic[Any]] = ()
    ) -> Iterator[Port]:
        """One more node, for as long as a scenario needs it."""
        name = f"stranger_{os.urandom(2).hex()}"
        with mock.patch.dict(os.environ, self._variables):
            port = Port(name, self._namespace, self._config, reads, writes)
        with closing(port):
            yield port

    @contextmanager
    def tap(self, topic: Topic[T]) -> Iterator[list[T]]:
        """Every message of a fast topic, which would cost too much to hear all the time."""
        heard: list[T] = []
        with self.stranger([replace(topic, qos=Qos.QUEUE)]) as port:
            self._taps.append((port, heard))
            try:
                yield heard
            finally:
                self._taps = [tap for tap in self._taps if tap[0] is not port]

    def _keep_sending(self) -> None:
        while not self._closing.wait(REPEAT_S):
            with self._sending:
                for send in self._repeated.values():
                    send()
