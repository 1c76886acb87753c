"""Labelling and correcting in the browser."""
