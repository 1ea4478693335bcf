_target_: shamir.theorem1
c1: 1
c2: 1
c3: 1
