_target_: xu.corollary4
repaired: true
