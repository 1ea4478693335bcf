_target_: zhang_balzano.theorem3
isotropic: true
