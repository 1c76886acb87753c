"""The streams that are made from a track's close-up. A new one is a module here and a line in `EXTRACTORS`."""

from halfseen.extraction.streams.appearance import Appearance
from halfseen.extraction.streams.base import Extractor, Options
from halfseen.extraction.streams.motion import Motion

EXTRACTORS: dict[str, type[Extractor]] = {
    "appearance": Appearance,
    "motion": Motion,
}


def extractors(options: Options) -> dict[str, Extractor]:
    """Every extractor by its stream's name, set up with `options`. None has loaded its weights yet."""
    return {name: kind(options) for name, kind in EXTRACTORS.items()}
