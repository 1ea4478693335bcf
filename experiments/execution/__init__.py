"""Running work on threads, processes or a cluster, with checkpoints."""
