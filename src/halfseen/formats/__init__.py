"""One module per file format, to and from core."""
