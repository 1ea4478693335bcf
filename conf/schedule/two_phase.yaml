kind: two_phase
eta: 0.01
switch: 1000
c: 4
