"""What a run is made from: a covariance (spectrum.py), a law of samples that has it, and a start (starts.py).

laws.py defines `Law` and the four built-in laws. The other kinds of law are a few weighted points (atoms.py),
the rows of a data set (dataset.py), and a user's own function (sampler.py). noise.py draws the summed noise of
many samples at once, for leaps. batches.py draws the covariance of a mini-batch.
moments.py measures xxᵀ − Σ under each law.
"""
