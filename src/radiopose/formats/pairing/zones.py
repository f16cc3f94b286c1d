"""Wall clocks: time zones, and what to say when two clocks do not meet."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from radiopose.core.errors import RadioposeError


def parse_zone(text: str) -> tzinfo:
    """`+11`, `-03:30`, `UTC+1` or a name such as `Australia/Sydney`."""
    if match := re.fullmatch(r"(?:UTC|GMT)?\s*([-+]?)(1[0-4]|0?\d)(?::?([0-5]\d))?", text.strip(), re.I):
        shift = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
        return timezone(-shift if match[1] == "-" else shift)
    try:
        return ZoneInfo("UTC" if text.upper() in ("UTC", "Z") else text)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise RadioposeError(
            f"{text!r} is no time zone. Give a name such as Europe/Berlin, or hours from UTC such as +11."
        ) from None


def seconds_ahead(zone: tzinfo, local: float) -> float:
    """How far the zone is ahead of UTC at a wall time that was read as if it were UTC."""
    wall = datetime.fromtimestamp(0, UTC) + timedelta(seconds=local)
    return wall.timestamp() - wall.replace(tzinfo=zone).timestamp()


def likely_cause(ahead: float, radio_clock: str, label_clock: str) -> str:
    """For labels that begin `ahead` seconds after the radio, on wall clocks."""
    hours = round(ahead / 3600)
    if abs(ahead - 3600 * hours) > 600:  # Some zones are a half or three quarters of an hour off.
        hours = round(ahead / 900) / 4  # type: ignore[assignment]
    if not 1 <= abs(hours) <= 14 or abs(ahead - 3600 * hours) > (120 if hours % 1 else 600):
        return "Check that they are of one take. If a clock was wrong, --find-offset goes by motion instead."
    said = f"That is close to {abs(hours):g} hours, so the likely cause is a time zone"
    if radio_clock == label_clock:
        return f"{said}: check --timezone if you gave it, or give --offset {-3600 * hours:g}."
    zone = hours if label_clock == "local" else -hours
    minutes = f":{abs(zone) % 1 * 60:02.0f}" if zone % 1 else ""
    whose = "labels have" if label_clock == "local" else "capture has"
    return f"{said}: the {whose} local time. Give --timezone {int(zone):+d}{minutes}."
