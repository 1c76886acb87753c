"""BORIS (Friard and Gamba 2016)."""

from halfseen.formats.labels.boris.exports import is_export, read_export
from halfseen.formats.labels.boris.project import read
from halfseen.formats.labels.boris.writing import text

__all__ = ["is_export", "read", "read_export", "text"]
