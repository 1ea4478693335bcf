"""From what the search finds to a verdict on the claim.

The search itself (krasulina_core.search) only offers suspects. verdict.py has them confirmed by ordinary runs
(confirmation.py). If none is, it asks whether enough was tried to say `holds` (coverage.py). description.py states
a problem as the keys of a command, and in words. constant.py says what was learnt of an unknown constant.
"""
