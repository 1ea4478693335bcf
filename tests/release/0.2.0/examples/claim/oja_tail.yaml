_target_: oja_tail.oja_tail
