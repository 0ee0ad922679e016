"""The executor's modes, as a table."""

from enum import Enum

from foal.core.values import Mode


class Event(str, Enum):
    STAND = "stand"
    WALK = "walk"
    LIE_DOWN = "lie_down"
    GET_UP = "get_up"
    DONE = "done"  # the mode's controller has finished


# A walking robot first slows to a stand: STAND and LIE_DOWN take effect when it is DONE.
TRANSITIONS = {
    (Mode.DAMPED, Event.STAND): Mode.RISING,
    (Mode.DAMPED, Event.GET_UP): Mode.GETTING_UP,
    (Mode.DAMPED, Event.LIE_DOWN): Mode.DAMPED,
    (Mode.RISING, Event.STAND): Mode.RISING,
    (Mode.RISING, Event.LIE_DOWN): Mode.LOWERING,
    (Mode.RISING, Event.DONE): Mode.STANDING,
    (Mode.STANDING, Event.STAND): Mode.STANDING,
    (Mode.STANDING, Event.WALK): Mode.WALKING,
    (Mode.STANDING, Event.LIE_DOWN): Mode.LOWERING,
    (Mode.WALKING, Event.WALK): Mode.WALKING,
    (Mode.WALKING, Event.STAND): Mode.WALKING,
    (Mode.WALKING, Event.LIE_DOWN): Mode.WALKING,
    (Mode.WALKING, Event.DONE): Mode.STANDING,
    (Mode.LOWERING, Event.STAND): Mode.RISING,
    (Mode.LOWERING, Event.LIE_DOWN): Mode.LOWERING,
    (Mode.LOWERING, Event.DONE): Mode.DAMPED,
    (Mode.GETTING_UP, Event.GET_UP): Mode.GETTING_UP,
    (Mode.GETTING_UP, Event.LIE_DOWN): Mode.DAMPED,
    (Mode.GETTING_UP, Event.DONE): Mode.STANDING,
}


def refusal(mode: Mode, event: Event) -> str:
    """Why this event is not possible in this mode; empty if it is."""
    if (mode, event) in TRANSITIONS:
        return ""
    if event is Event.GET_UP and mode in (Mode.STANDING, Mode.WALKING):
        return f"cannot get_up while {mode.value}: it is already up"
    ways = [e.value for (m, e), to in TRANSITIONS.items() if m is mode and to is not mode]
    advice = "wait" if "done" in ways else f"call {' or '.join(ways)} first"
    return f"cannot {event.value} while {mode.value}: {advice}"
