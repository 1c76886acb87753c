"""The clock of everything that is made from video."""

from halfseen.core.timeline import Timeline

TIMELINE = Timeline(7.5)
