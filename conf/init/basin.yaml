kind: basin
distance: null
rows: null
shares: null
