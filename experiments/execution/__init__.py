"""Running work on threads, processes or a cluster, with checkpoints.

Start at engine.py. It simulates a `Case` (case.py) in blocks of trials (blocks.py), or maps a function over a list.
The work goes to local workers (pools.py) or to Dask (cluster.py), and is saved as it is done (checkpoints.py).
Before a run, memory.py refuses one that cannot fit, and probe.py tries out a user's rule or law.
"""
