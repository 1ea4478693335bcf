"""Wrote the files of this folder, under version 0.1.0. They pin that version: do not write them again."""

import pickle
from pathlib import Path

import numpy as np

from krasulina_core.estimator import MatrixKrasulina

rng = np.random.default_rng(0)
X = rng.normal(size=(200, 6)) * [5, 3, 1, 0.5, 0.5, 0.5] + 10
outputs = {}
for method in ("fit", "partial_fit"):
    model = getattr(MatrixKrasulina(random_state=0), method)(X)
    Path(__file__).with_name(f"{method}.pickle").write_bytes(pickle.dumps(model))
    outputs[method] = model.transform(X)
np.savez(Path(__file__).with_name("transformed.npz"), X=X, **outputs)
