"""From videos to tracks and their streams: one pipeline for files and cameras."""
