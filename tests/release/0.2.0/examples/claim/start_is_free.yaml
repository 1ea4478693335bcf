_target_: bounds.start_is_free
