"""Figures that are worked out from results: standard times, cycles and shifts. Nothing here draws."""
