"""Learning to name whole clips, and naming them."""
