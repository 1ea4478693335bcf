kind: theorem2
