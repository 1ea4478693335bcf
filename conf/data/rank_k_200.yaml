# With half as many rows as columns, Lemma 4 promises something here.
defaults: [rank_k, _self_]
d: 200
k: 1
