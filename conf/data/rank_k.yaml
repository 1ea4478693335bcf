kind: rank_k
d: 10
k: 2
condition: 1
law: signs
