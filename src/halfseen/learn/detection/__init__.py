"""Learning to find timed actions, and finding them."""
