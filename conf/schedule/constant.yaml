kind: constant
eta: 0.01
