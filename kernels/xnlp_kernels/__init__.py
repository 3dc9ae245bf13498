"""Numba kernels of xnlp: arrays in, arrays out. Private; callers validate what they pass."""
