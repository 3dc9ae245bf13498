"""The metrics by name. Importing this loads nothing heavy."""

METRICS = ("cos", "l2", "dot")

# Kernels take a metric as its position in METRICS.
COS, L2, DOT = range(len(METRICS))
