"""Simulating an update rule on a law of samples.

A `Problem` (problem.py) fixes all paths, through its keyed random streams (streams.py). `Trials` (trials.py) holds
some of those paths in mid-run, and `advance` (advance.py) moves them on. Where the steps are tiny it can take very
many of them at once, as an approximation (leaps.py and leap_plan.py). A step may also take a mini-batch
(data/batches.py). Three methods see what plain trials miss:

- enumeration.py follows every path of a short run on a finite law;
- particles.py estimates an expectation that rare paths carry;
- splitting.py estimates a small probability of leaving the basin.

weighted.py gives claims one view of enumerated paths, particles and plain trials, as paths with weights.
"""
