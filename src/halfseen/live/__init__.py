"""Finding actions as they happen."""
