"""MatrixKrasulina against IncrementalPCA and PCA on Fashion-MNIST, on one core."""

import gzip
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.decomposition import PCA, IncrementalPCA
from sklearn.exceptions import ConvergenceWarning

from krasulina_core import subspace_distance
from krasulina_core.arrays import Floats
from krasulina_core.estimator import MatrixKrasulina

from .timing import print_table

K = 10
IMAGES = Path("/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz")
IDX_HEADER_BYTES, PIXELS = 16, 28 * 28
SEEDS = range(3)
BASELINE = "`IncrementalPCA`"

# Each takes the images and a seed. IncrementalPCA's default batch is 5 × 784 rows; smaller ones are quicker.
METHODS: dict[str, Callable[[Floats, int], Any]] = {
    "`MatrixKrasulina.partial_fit`": lambda X, seed: MatrixKrasulina(K, random_state=seed).partial_fit(X),
    "`MatrixKrasulina.fit`, `n_passes=1`": lambda X, seed: MatrixKrasulina(
        K, n_passes=1, random_state=seed
    ).fit(X),
    "`MatrixKrasulina.fit`": lambda X, seed: MatrixKrasulina(K, random_state=seed).fit(X),
    BASELINE: lambda X, _: IncrementalPCA(K).fit(X),
    "`IncrementalPCA`, batches of 50": lambda X, _: IncrementalPCA(K, batch_size=50).fit(X),
    "`PCA`": lambda X, _: PCA(K).fit(X),
}


def load_images() -> Floats:
    pixels = np.frombuffer(gzip.decompress(IMAGES.read_bytes()), np.uint8, offset=IDX_HEADER_BYTES)
    return pixels.reshape(-1, PIXELS).astype(np.float64)


def measure(fit: Callable[[Floats, int], Any], images: Floats, axes: Floats, seed: int) -> list[float]:
    """Δ from exact PCA, and CPU seconds."""
    start = time.process_time()
    components = fit(images, seed).components_
    seconds = time.process_time() - start
    return [subspace_distance(axes, components), seconds]


def main() -> None:
    if not IMAGES.is_file():
        print(f"Not run: {IMAGES} is missing. Debian's package dataset-fashion-mnist installs it.")
        return

    images = load_images()
    axes = np.linalg.eigh(np.cov(images, rowvar=False)).eigenvectors.T[-K:]
    # The methods take turns, so that a busy spell meets them all.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # from n_passes=1
        rounds = np.array([[measure(fit, images, axes, seed) for fit in METHODS.values()] for seed in SEEDS])
    distances, times = np.median(rounds[..., 0], axis=0), rounds[..., 1].min(axis=0)
    baseline = times[list(METHODS).index(BASELINE)]
    print_table(
        ["method", "Δ", "CPU seconds", f"times as fast as {BASELINE}"],
        (
            [name, f"{distance:.2g}", f"{seconds:.2f}", f"{baseline / seconds:.1f}"]
            for name, distance, seconds in zip(METHODS, distances, times, strict=True)
        ),
    )
