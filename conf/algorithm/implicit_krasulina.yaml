kind: implicit_krasulina
