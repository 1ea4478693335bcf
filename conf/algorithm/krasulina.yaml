kind: krasulina
