"""What our extractor makes. Models and the cache record its name, so any change to its output needs a new one."""

from halfseen.core.timeline import Timeline

EXTRACTOR = "dinov2-small+flow/1"
TIMELINE = Timeline(7.5)
LAYOUT = "blazepose33"
LOOK_CHANNELS = 384
MOTION_CELLS, MOTION_CHANNELS = 6, 6  # cells across the close-up, and channels in each
CHANNELS = LOOK_CHANNELS + MOTION_CELLS**2 * MOTION_CHANNELS
