_target_: jain.theorem3
