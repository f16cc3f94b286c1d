"""The guided recording: everything that a model must have seen, one step at a time."""

from collections.abc import Sequence
from typing import NamedTuple

from radiopose.core.errors import RadioposeError

REPEATS = 2
EMPTY, STANDING, LYING = "empty", "standing", "lying"
_INSTRUCTIONS = {
    EMPTY: ("Leave the room, with everybody else, and shut the door.", "Stay out of the room."),
    "walking": ("Come into the camera's view.", "Walk all over the room, turning both ways."),
    STANDING: ("Find a spot in the camera's view.", "Stand still. Take another spot every ten seconds."),
    LYING: (
        "Put a mat where the camera sees it. Do this only if you can safely get down and up again.",
        "Lie down slowly; never fall. Lie still on your back, side and front, in more than one spot.",
    ),
}


class Step(NamedTuple):
    instruction: str
    seconds: float
    activity: str | None = None  # None while getting ready

    @property
    def present(self) -> bool:
        return self.activity != EMPTY


def plan(activities: Sequence[str], seconds: float, floor: bool = True) -> list[Step]:
    """Conditions take turns, so that a slow drift of the radio cannot pass for one of them."""
    names = [name.strip() for text in activities for name in text.split(",")]
    if not all(name and name.isprintable() and len(name) <= 64 for name in names):
        raise RadioposeError("An activity's name is 1 to 64 printable characters, such as open_door.")
    own = [
        name for name in dict.fromkeys(["walking", *names]) if name.lower() not in (EMPTY, STANDING, LYING)
    ]
    steps = []
    for activity in [EMPTY, *own, STANDING, *[LYING] * floor] * REPEATS:
        spoken = activity.replace("_", " ")
        default = f"Get ready for: {spoken}.", f"Do it now, again and again: {spoken}."
        ready, act = _INSTRUCTIONS.get(activity, default)
        # Leaving the room and coming back take longer than changing between activities.
        pause = min(seconds / 2, 20 if activity in (EMPTY, "walking", LYING) else 8)
        steps += [Step(ready, pause), Step(act, seconds, activity)]
    return steps
