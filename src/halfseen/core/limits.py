"""Sizes that no real input reaches. Beyond them, input is refused before it can use up time or memory."""

from typing import NamedTuple

from halfseen.core.errors import InputError


class Limit(NamedTuple):
    most: int
    what: str

    def check(self, amount: float, place: object = None) -> None:
        if amount > self.most:
            text = f"it has {amount:,.0f} {self.what}, over the limit of {self.most:,}; check it, or split or shrink it"
            raise InputError(f"{place}: {text}" if place else text)


LABEL_BYTES = Limit(256_000_000, "bytes")
POSE_TEXT_BYTES = Limit(2_000_000_000, "bytes")
CARD_BYTES = Limit(16_000_000, "bytes")
ARRAY_BYTES = Limit(8_000_000_000, "bytes when unpacked")
ROWS = Limit(5_000_000, "rows")
COLUMNS = Limit(1_000, "columns")
CLASSES = Limit(2_000, "classes")
PICTURE_PIXELS = Limit(8192 * 8192, "pixels in a picture")
SECONDS = Limit(7 * 24 * 3600, "seconds")
FRAMES = Limit(20_000_000, "frames")
PEOPLE = Limit(100, "people at once")
JOINTS = Limit(1_000, "joints")
CHANNELS = Limit(100_000, "channels")
NESTING = Limit(100, "levels of nesting")
