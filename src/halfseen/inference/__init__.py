"""Saved models, and finding actions with them: in recordings, live, or in other runtimes."""
