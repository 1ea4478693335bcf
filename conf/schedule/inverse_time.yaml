kind: inverse_time
c: 4
t0: 100
