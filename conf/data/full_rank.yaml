kind: full_rank
d: 3
k: 1
condition: 1
tail: 0.1
gap: null
law: signs
