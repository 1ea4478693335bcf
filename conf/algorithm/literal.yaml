kind: literal
