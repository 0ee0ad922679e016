"""Serves Trigger services from a clocked loop."""

import warnings
from collections.abc import Sequence
from typing import Any

from std_srvs.srv import Trigger

from foal.core.part import Reply

KEEP_TRYING_S = 3.0


class Services:
    def __init__(self, node: Any, names: Sequence[str]) -> None:
        self._services = {
            name: node.create_service(Trigger, name, lambda *_: None) for name in names
        }
        self._asked: list[tuple[Any, Any]] = []
        self._unsent: list[tuple[Any, Any, Any, float]] = []
        # rclpy only warns when a reply could not be sent.
        warnings.filterwarnings("error", "failed to send response", RuntimeWarning)

    def take(self) -> list[str]:
        """The names of the services that have been called. One call of each per tick."""
        names, self._asked = [], []
        for name, service in self._services.items():
            _, header = service.handle.service_take_request(Trigger.Request)
            if header is not None:
                names.append(name)
                self._asked.append((service, header))
        return names

    def answer(self, replies: Sequence[Reply], now_s: float) -> None:
        """A request can arrive before its client is fully discovered, so a reply may wait."""
        if not (replies or self._unsent):
            return
        due, self._unsent = self._unsent, []
        for (service, header), reply in zip(self._asked, replies, strict=True):
            response = Trigger.Response(success=reply.accepted, message=reply.reason)
            due.append((service, header, response, now_s + KEEP_TRYING_S))
        for service, header, response, give_up_s in due:
            try:
                service.send_response(response, header)
            except (RuntimeWarning, RuntimeError):
                if now_s < give_up_s:
                    self._unsent.append((service, header, response, give_up_s))
