kind: oja
