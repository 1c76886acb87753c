"""The part of the picture that was analysed, which is all that a report or a drawn video shows."""

import math
from collections.abc import Iterable, Iterator, Sequence

import cv2
import numpy as np
import pandas as pd

from halfseen.core.region import Region, Zone
from halfseen.extraction.inputs import Inputs, Source
from halfseen.formats.labels import TableSource
from halfseen.formats.outputs import notes_on
from halfseen.formats.video import Video
from halfseen.progress import say

MARGIN_PX = 1  # shrinking a picture mixes each pixel with its neighbours


def as_predicted(inputs: Inputs, found: TableSource) -> Inputs:
    """`inputs`, with the zones in which `predict` made `found`, unless they have their own."""
    notes = found.attrs if isinstance(found, pd.DataFrame) else notes_on(found)
    zones = [
        Zone(name, Region.parse(region), size and (size[0], size[1])) for name, region, size in notes.get("zones", ())
    ]
    if not zones or (zoned := inputs.with_usual_zones(zones)) is inputs:
        return inputs
    places = " and ".join(",".join(f"{value:g}" for value in zone.region) for zone in zones)
    say(f"Keeping to the region that `predict` used, {places}.")
    return zoned


def regions_of(source: Source) -> list[Region]:
    """The regions of `source` that were analysed. None means the whole picture."""
    return [zone.region for zone in source.zones]


def blacked_out(pictures: Iterable[np.ndarray], video: Video, regions: Sequence[Region]) -> Iterator[np.ndarray]:
    """`pictures` of `video`, at any scale, with black outside all of the `regions`, if there are any."""
    mask = None
    for picture in pictures:
        if regions and mask is None:
            mask = _mask(video, regions, picture.shape[1], picture.shape[0])
        yield picture if mask is None else cv2.copyTo(picture, mask)


def _mask(video: Video, regions: Sequence[Region], width: int, height: int) -> np.ndarray:
    """1 for each pixel of a `width` x `height` picture that holds nothing from outside the regions."""
    whole = np.zeros((video.height, video.width), np.float32)
    for region in regions:
        left, top, across, down = region.within(video.width, video.height)
        if min(across, down) > 0:
            whole[math.ceil(top) : math.floor(top + down), math.ceil(left) : math.floor(left + across)] = 1
    if whole.shape == (height, width):
        return whole.astype(np.uint8)
    inside = cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA) > 0.999
    return cv2.erode(inside.astype(np.uint8), np.ones((2 * MARGIN_PX + 1,) * 2, np.uint8))
