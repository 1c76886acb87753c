"""Layers and losses that methods share. Tensors are batch x steps x channels, with a mask beside them."""
