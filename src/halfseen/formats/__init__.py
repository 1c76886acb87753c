"""One module per file format, to and from core."""

VIDEO_SUFFIXES = tuple(f".{name}" for name in "mp4 mov m4v mkv webm avi wmv mpg mpeg mts m2ts ts flv ogv 3gp".split())  # noqa: SIM905
