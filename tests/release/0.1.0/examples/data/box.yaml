_target_: box.uniform
k: 2
half_widths: [1.5, 1, 0, 0, 0]
