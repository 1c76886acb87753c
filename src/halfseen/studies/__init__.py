"""Experiments over models: stress and compare."""
