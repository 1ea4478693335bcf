kind: grouse
