defaults: [full_rank, _self_]
d: 20
k: 3
