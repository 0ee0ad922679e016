"""When a robot may learn: in its pen, slowly, and under a dead-man or after a warning."""

from collections.abc import Sequence
from math import hypot, inf
from typing import Any

from pydantic import Field

from foal.core import topics
from foal.core.part import Inbox, Topic
from foal.core.protocols import RobotState
from foal.core.values import Mode, Place
from foal.nodes.anchor import AnchorStore
from foal.nodes.pen import Pen, PenConfig
from foal.nodes.senses import DOWN
from foal.nodes.unattended import Unattended

OVERSPEED_M_S = 0.3


class ConsentConfig(PenConfig):
    speed_m_s: float = Field(0.6, gt=0, le=1.4)
    warning_s: float = Field(5, ge=2, le=60)


class Consent:
    """A simulated robot needs none, but keeps to a pen if it has one. Unattended, it needs all."""

    def __init__(
        self,
        config: ConsentConfig,
        real: bool = True,
        unattended: bool = False,
        restarted: bool = False,
        store: AnchorStore | None = None,
    ) -> None:
        self.real = real
        self.speed_m_s = config.speed_m_s if real or unattended else inf
        self.pen = pen = Pen(config, restarted, store or AnchorStore()) if config.area_m else None
        self.alone = Unattended(pen, config.warning_s, restarted) if pen and unattended else None
        self.reads: Sequence[Topic[Any]] = (
            *[topics.POSE] * bool(pen and pen.locator),
            *[topics.LEARNER] * unattended,
        )

    @property
    def place(self) -> Place | None:
        return self.pen.place if self.pen else None

    def hear(self, inbox: Inbox, state: RobotState, mode: Mode, now_s: float) -> None:
        if self.pen:
            poses = inbox.all(topics.POSE)
            self.pen.hear(poses, state, mode not in DOWN, mode is Mode.WALKING, now_s)
        if self.alone and (identity := inbox.latest(topics.LEARNER)):
            self.alone.hear_learner(identity, now_s)

    def given(self, held: bool) -> bool:
        """Whether the robot may move of its own accord, given the dead-man."""
        return self.alone.cleared if self.alone else held or not self.real

    def refusal(self, held: bool, state: RobotState) -> str:
        """Why no trial may run now."""
        if not self.pen:
            return "a real robot learns only inside an area: set consent.area_m" * self.real
        if why_not := (self.alone and self.alone.refusal) or self.pen.blind or self.pen.astray:
            return why_not
        if hypot(*state.velocity_m_s[:2].tolist()) > self.speed_m_s + OVERSPEED_M_S:
            return "it went faster than consent.speed_m_s"
        return "" if self.given(held) else "hold the dead-man to let it learn"

    def halt(self, why: str) -> None:
        """Nothing more may start by itself."""
        if self.alone:
            self.alone.halt(why)

    def resume(self, now_s: float) -> None:
        if self.pen:
            self.pen.resume(now_s)
        if self.alone:
            self.alone.resume()

    def lose_place(self) -> None:
        if self.pen:
            self.pen.lose_place()
