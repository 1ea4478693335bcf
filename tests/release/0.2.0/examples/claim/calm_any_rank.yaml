_target_: inequalities.calm_any_rank
