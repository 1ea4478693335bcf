kind: spectrum
eigenvalues: [1, 0.25, 0.25]
k: 1
law: signs
