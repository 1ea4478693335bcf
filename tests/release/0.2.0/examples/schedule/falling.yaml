_target_: oja_tail.falling
first: 0.3
power: 0.5
