"""A part is a node's whole behaviour. It owns no clock, thread or ROS object."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from typing import Any, Generic, Protocol, TypeVar

T = TypeVar("T")


class Qos(Enum):
    STREAM = auto()  # a lost message is soon replaced, and a slow reader never holds up the writer
    QUEUE = auto()  # every message arrives, in order
    LATCHED = auto()  # the last message also reaches readers that start later


@dataclass(frozen=True, eq=False)
class Topic(Generic[T]):
    name: str
    ros_type: str
    qos: Qos
    carries: type[T]


class Stop(IntEnum):
    """How urgently the daemon is shutting down."""

    NO = 0
    ORDERLY = 1
    AT_ONCE = 2


@dataclass(frozen=True, slots=True)
class Reply:
    accepted: bool
    reason: str = ""


@dataclass(slots=True)
class Inbox:
    """What has reached a part since its previous step."""

    messages: dict[Topic[Any], list[Any]] = field(default_factory=dict)
    requests: Sequence[str] = ()  # the services that were called, in the order of `serves`
    stop: Stop = Stop.NO
    busy_s: float = 0.0  # how long the previous step took

    def all(self, topic: Topic[T]) -> Sequence[T]:
        return self.messages.get(topic, ())

    def latest(self, topic: Topic[T]) -> T | None:
        values: list[T] | None = self.messages.get(topic)
        return values[-1] if values else None


@dataclass(slots=True)
class Outbox:
    """What a step sends. Messages leave in order, and before the replies."""

    messages: list[tuple[Topic[Any], Any]] = field(default_factory=list)
    replies: list[Reply] = field(default_factory=list)  # one for each request

    def send(self, topic: Topic[T], value: T) -> None:
        self.messages.append((topic, value))


class Part(Protocol):
    name: str
    period_s: float
    reads: Sequence[Topic[Any]]
    writes: Sequence[Topic[Any]]
    serves: Sequence[str]
    finished: bool  # set once a shutdown has nothing more to ask of this part

    def step(self, now_s: float, inbox: Inbox) -> Outbox: ...

    def close(self) -> None:
        """Called last, also after an exception."""


class Link(Protocol):
    """A blocking client's connection to the graph, live or in lock-step."""

    def now_s(self) -> float: ...

    def poll(self) -> Inbox:
        """Let about 10 ms pass, and return what has arrived since the previous call."""

    def send(self, topic: Topic[T], value: T) -> None: ...

    def ask(self, service: str) -> Reply:
        """Call a service. One that does not answer gives a refusal that says so."""

    def account_for(self, work: str) -> None:
        """Make sure that the time which this work takes has passed. Live, it already has."""

    def close(self) -> None: ...


class Every:
    """True once in each period: for what a fast part does slowly."""

    def __init__(self, period_s: float) -> None:
        self._period_s = period_s
        self._due_s = float("-inf")

    def __call__(self, now_s: float) -> bool:
        if now_s < self._due_s:
            return False
        self._due_s = now_s + self._period_s - 1e-4
        return True
