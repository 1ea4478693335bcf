_target_: xu.corollary4
repaired: false
# With true, a violation is the expected verdict, and the exit code is 0.
erratum: false
