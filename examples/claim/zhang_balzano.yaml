_target_: zhang_balzano.theorem3
isotropic: false
# With true, a violation is the expected verdict, and the exit code is 0.
erratum: false
