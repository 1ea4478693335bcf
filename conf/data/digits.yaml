kind: digits
k: 5
centre: true
