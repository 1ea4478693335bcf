kind: gaussian
rows: null
