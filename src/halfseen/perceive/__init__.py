"""From videos to poses and appearance features."""
