_target_: adaoja.AdaOja
b0: 1.0e-5
