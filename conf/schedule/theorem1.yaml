kind: theorem1
