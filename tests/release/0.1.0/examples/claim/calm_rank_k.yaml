_target_: inequalities.calm_rank_k
