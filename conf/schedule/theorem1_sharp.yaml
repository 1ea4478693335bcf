kind: theorem1_sharp
