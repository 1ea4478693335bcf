kind: gaussian
rows: half
