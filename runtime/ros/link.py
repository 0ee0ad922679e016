"""A blocking client's connection to a live graph."""

import os
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from std_srvs.srv import Trigger

from foal.core.errors import Stopped
from foal.core.part import Inbox, Qos, Reply, Stop, Topic
from foal.runtime.ros.port import Port
from foal.runtime.settings import RosConfig
from foal.runtime.stop import StopRequest

T = TypeVar("T")

POLL_S = 0.01


class RosLink:
    def __init__(
        self,
        namespace: str,
        config: RosConfig,
        reads: Sequence[Topic[Any]],
        writes: Sequence[Topic[Any]],
        name: str = "",
        stop: StopRequest | None = None,
        patience_s: float = 5.0,  # for discovery, and again for a reply
    ) -> None:
        self._port = Port(name or f"foal_client_{os.getpid()}", namespace, config, reads, writes)
        self._stop = stop or StopRequest()
        self._patience_s = patience_s
        self._boot_time_s = time.time() - time.monotonic()
        self._clients: dict[str, Any] = {}

    def now_s(self) -> float:
        return self._boot_time_s + time.monotonic()

    def poll(self) -> Inbox:
        time.sleep(POLL_S)
        return Inbox(self._port.take(), stop=self._stop.level)

    def send(self, topic: Topic[T], value: T) -> None:
        if topic.qos is Qos.QUEUE:  # it reaches only the readers that have been discovered
            self._wait_for(lambda: self._port.has_reader(topic))
        self._port.send(topic, value)

    def ask(self, service: str) -> Reply:
        if service not in self._clients:
            self._clients[service] = self._port.node.create_client(Trigger, service)
        client = self._clients[service]
        name = self._port.node.resolve_service_name(service)
        if not self._wait_for(client.service_is_ready):
            return Reply(False, f"no node serves {name}. Is foal up, in this ROS domain?")
        number = client.handle.send_request(Trigger.Request())

        def take_reply() -> Reply | None:
            header, response = client.handle.take_response(Trigger.Response)
            if header is None or header.request_id.sequence_number != number:
                return None
            return Reply(response.success, response.message)

        silence = f"{name} did not answer within {self._patience_s:g} s"
        return self._wait_for(take_reply) or Reply(False, silence)

    def account_for(self, work: str) -> None:
        """Live, the time has passed by itself."""

    def close(self) -> None:
        self._clients.clear()
        self._port.close()

    def _wait_for(self, result: Callable[[], T]) -> T:
        give_up_s = time.monotonic() + self._patience_s
        while not (value := result()):
            if self._stop.level is not Stop.NO:
                raise Stopped
            if time.monotonic() > give_up_s:
                break
            time.sleep(0.002)
        return value
