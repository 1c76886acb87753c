"""A rectangle of the picture, such as one workstation."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from halfseen.core import limits
from halfseen.core.errors import InputError

SAME_SHAPE = 0.03  # how far the proportions of two pictures of one scene may differ
WHOLE_PICTURE = (0.0, 0.0, 1.0, 1.0)  # left, top, right and bottom, in shares
TOGETHER = "+"  # joins the names of people who do something together


class Region(NamedTuple):
    """In pixels of the picture as a player shows it."""

    left: float
    top: float
    width: float
    height: float

    @classmethod
    def parse(cls, value: str | Sequence[float]) -> "Region":
        try:
            region = cls(*map(float, value.split(",") if isinstance(value, str) else value))
        except (TypeError, ValueError):
            region = None
        if region is None or not np.isfinite(region).all() or min(region.width, region.height) <= 0:
            raise InputError(f"the region {value!r} is not LEFT,TOP,WIDTH,HEIGHT in pixels, such as 100,0,300,480")
        return region

    def holds(self, points: np.ndarray) -> np.ndarray:
        offsets = points[..., :2] - (self.left, self.top)
        return np.asarray(((offsets >= 0) & (offsets <= (self.width, self.height))).all(-1))

    def within(self, width: int, height: int) -> "Region":
        """The part of this region that a picture of that size has."""
        left = max(self.left, 0)
        top = max(self.top, 0)
        return Region(left, top, min(self.left + self.width, width) - left, min(self.top + self.height, height) - top)


class Zone(NamedTuple):
    """A region, and the name of whoever works there. The one that `--region` gives has no name."""

    name: str
    region: Region
    picture_px: tuple[int, int] | None = None  # the width and height of the picture on which it was drawn

    def on(self, width: int, height: int) -> "Zone":
        """The same place in a picture of that size."""
        drawn_width, drawn_height = self.picture_px or (width, height)
        across = width / drawn_width
        down = height / drawn_height
        if abs(across / down - 1) > SAME_SHAPE:
            raise InputError(
                f"the region was set on a picture of {drawn_width} x {drawn_height}, and this one, {width} x {height}, "
                "has another shape; give --region or --zone for it"
            )
        region = Region(*np.multiply(self.region, (across, down, across, down)).tolist())
        return Zone(self.name, region, (width, height))


RegionText = str | Sequence[float]
ZoneText = str | Mapping[str, RegionText] | Sequence[str | Zone]


def zones_of(region: RegionText | None, zone: ZoneText | None) -> tuple[Zone, ...]:
    """From the options of those names. `zone` is NAME=L,T,W,H, a list of such, or a dict of regions by name."""
    if region is not None and zone:
        raise InputError("--region and --zone cannot go together; give the region a name as one more --zone")
    if region is not None:
        return (Zone("", Region.parse(region)),)
    if isinstance(zone, Mapping):
        zones = [_named(str(name), place) for name, place in zone.items()]
    else:
        written = [zone] if isinstance(zone, str) else zone or []
        zones = [one if isinstance(one, Zone) else _named(*str(one).rpartition("=")[::2]) for one in written]
    limits.PEOPLE.check(len(zones), "--zone")
    names = [one.name.casefold() for one in zones]
    if len(set(names)) < len(names):
        raise InputError(f"two zones are called {max(names, key=names.count)!r}; rename one")
    return tuple(zones)


def _named(name: str, place: RegionText) -> Zone:
    if not name.strip() or TOGETHER in name:
        raise InputError(f"the zone {place!r} needs a name, without {TOGETHER}; write NAME=LEFT,TOP,WIDTH,HEIGHT")
    return Zone(name.strip(), Region.parse(place))
