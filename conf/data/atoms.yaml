kind: atoms
atoms: [[1, 1, 0], [10, -10, 0]]
weights: [0.99, 0.01]
k: 2
eigenvalues: null
d: null
