kind: theorem2_sharp
