"""What our extractors make. Models and the cache record their names, so any change to their output needs a new one."""

from typing import NamedTuple

from halfseen.core.timeline import Timeline

TIMELINE = Timeline(7.5)
LAYOUT = "blazepose33"
LOOK_CHANNELS = 384  # of one token
MOTION_CELLS, MOTION_CHANNELS = 6, 6  # cells across the close-up, and channels in each
GRID_CHANNELS = MOTION_CELLS**2 * MOTION_CHANNELS


class Extractor(NamedTuple):
    name: str
    look_every: int  # steps
    tokens: int  # the first so many of: the class token, the mean patch of the body, the mean patch at the hands

    @property
    def channels(self) -> int:
        return self.tokens * LOOK_CHANNELS + GRID_CHANNELS


FOR_FILMS = Extractor("dinov2-small+flow/1", look_every=4, tokens=1)
FOR_CLIPS = Extractor("dinov2-small-parts+flow/1", look_every=2, tokens=3)  # they are short, so it can look harder
EXTRACTORS = {extractor.name: extractor for extractor in (FOR_FILMS, FOR_CLIPS)}


def extractor_for(is_clips: bool) -> Extractor:
    return FOR_CLIPS if is_clips else FOR_FILMS
