"""Names of time zones, which unlike their objects can be stored anywhere."""

import datetime
import zoneinfo
from contextlib import suppress


def zone_name(zone: datetime.tzinfo) -> str:
    """Return a name that pandas takes. A changing zone without one counts as UTC."""
    # zoneinfo, pytz and dateutil each keep the name in another place.
    for place in ("key", "zone", "_filename"):
        if name := getattr(zone, place, None):
            with suppress(LookupError, ValueError, OSError):
                return zoneinfo.ZoneInfo(name.rpartition("zoneinfo/")[2]).key
    offset = zone.utcoffset(None)
    return offset_name(0 if offset is None else int(offset.total_seconds()))


def offset_name(seconds: int) -> str:
    """Return a name such as "UTC+05:30"."""
    return str(datetime.timezone(datetime.timedelta(minutes=seconds // 60)))
