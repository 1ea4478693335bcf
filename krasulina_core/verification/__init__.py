"""The kinds of claim, and the statistics by which each is judged.

claims.py         what all claims share: hypotheses, and the finding
run_claims.py     what the claims about runs share, and what a new kind must provide
means.py          a bound on a mean; mean_evidence.py says at which steps a run can show that mean
tails.py          a high-probability bound
probabilities.py  a bound on the chance of one event, such as leaving the basin

options.py        a claim's own parameters and unknown constant, and the rule, schedule and batch that it brings
ranges.py         the range of such a parameter or constant
constants.py      the least value of the constant that a run allows
dependence.py     whether a claim depends on τ, on δ or on the step sizes, which are shown only then

setting.py        what a claim is told about a run
paths.py          what an ordinary run logged, from which a claim gets its verdict
margins.py        what the search or an enumeration saw, from which a claim gets its margins
limits.py         finite-sample confidence limits
standstill.py     runs in which nothing moves, and which support no claim

rates.py          measured rates of convergence, which decide no verdict
comparison.py     the ranking of update rules
"""
