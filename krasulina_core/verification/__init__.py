"""The kinds of claim, and the statistics by which each is judged.

claims.py         what all claims share, and what a new kind must provide
means.py          a bound on a mean; mean_evidence.py says at which steps a run can show that mean
tails.py          a high-probability bound
probabilities.py  a bound on the chance of one event, such as leaving the basin

setting.py        what a claim is told about a run
paths.py          what an ordinary run logged, from which a claim gets its verdict
margins.py        what the search or an enumeration saw, from which a claim gets its margins
limits.py         finite-sample confidence limits

rates.py          measured rates of convergence, which decide no verdict
comparison.py     the ranking of update rules
"""
