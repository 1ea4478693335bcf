"""One pass of MatrixKrasulina against IncrementalPCA on Fashion-MNIST, on one core."""

import gzip
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.decomposition import IncrementalPCA

from krasulina_core import subspace_distance
from krasulina_core.arrays import Floats
from krasulina_core.estimator import MatrixKrasulina

from .timing import print_table

K = 10
IMAGES = Path("/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz")
IDX_HEADER_BYTES, PIXELS = 16, 28 * 28
SEEDS = range(5)
WARM_UP_ROWS = 100

# Each takes the images and a seed. IncrementalPCA's default batch is 5 × 784 rows; smaller ones are quicker.
METHODS: dict[str, Callable[[Floats, int], Any]] = {
    "`MatrixKrasulina.fit`": lambda X, seed: MatrixKrasulina(K, n_passes=1, random_state=seed).fit(X),
    "`MatrixKrasulina.partial_fit`": lambda X, seed: MatrixKrasulina(K, random_state=seed).partial_fit(X),
    "`IncrementalPCA`": lambda X, _: IncrementalPCA(K).fit(X),
    "`IncrementalPCA`, batches of 50": lambda X, _: IncrementalPCA(K, batch_size=50).fit(X),
}


def load_images() -> Floats:
    pixels = np.frombuffer(gzip.decompress(IMAGES.read_bytes()), np.uint8, offset=IDX_HEADER_BYTES)
    return pixels.reshape(-1, PIXELS).astype(np.float64)


def measure(fit: Callable[[Floats, int], Any], images: Floats, covariance: Floats, seed: int) -> list[float]:
    """The share of the best variance, Δ from exact PCA, and CPU seconds."""
    start = time.process_time()
    components = fit(images, seed).components_
    seconds = time.process_time() - start
    variances, axes = np.linalg.eigh(covariance)
    share = np.trace(components @ covariance @ components.T) / variances[-K:].sum()
    return [share, subspace_distance(axes.T[-K:], components), seconds]


def main() -> None:
    if not IMAGES.is_file():
        print(f"Not run: {IMAGES} is missing. Debian's package dataset-fashion-mnist installs it.")
        return

    images = load_images()
    covariance = np.cov(images, rowvar=False)
    medians = {}
    for name, fit in METHODS.items():
        fit(images[:WARM_UP_ROWS], 0)  # compiling is not timed
        seeds = SEEDS if "Krasulina" in name else SEEDS[:1]  # IncrementalPCA draws nothing
        medians[name] = np.median([measure(fit, images, covariance, seed) for seed in seeds], axis=0)

    baseline = medians["`IncrementalPCA`"][-1]
    print_table(
        ["method", "share of the best variance", "Δ", "CPU seconds", "times as fast as `IncrementalPCA`"],
        (
            [name, f"{share:.3%}", f"{distance:.2g}", f"{seconds:.2f}", f"{baseline / seconds:.1f}"]
            for name, (share, distance, seconds) in medians.items()
        ),
    )
