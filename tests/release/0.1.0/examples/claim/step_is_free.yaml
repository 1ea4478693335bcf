_target_: bounds.step_is_free
