kind: basin
distance: null
rows: null
