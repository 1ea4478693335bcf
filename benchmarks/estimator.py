"""MatrixKrasulina against IncrementalPCA and PCA on Fashion-MNIST, on one core."""

import gzip
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone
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
WARM_ROWS, SINGLE_ROWS = 10_240, 1024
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


def milliseconds_a_row(model: Any, images: Floats, *, is_read: bool) -> float:
    """The cost of `partial_fit` on a single row, well into a stream."""
    model.partial_fit(images[:WARM_ROWS])
    start = time.process_time()
    for row in images[WARM_ROWS : WARM_ROWS + SINGLE_ROWS, None]:
        model.partial_fit(row)
        if is_read:
            model.transform(row)
    return 1000 * (time.process_time() - start) / SINGLE_ROWS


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

    models = {
        "`MatrixKrasulina`": MatrixKrasulina(K, random_state=0),
        "`MatrixKrasulina`, `batch_size=32`": MatrixKrasulina(K, random_state=0, batch_size=32),
        BASELINE: IncrementalPCA(K),
    }
    print()
    print_table(
        ["one row a call, in ms", "`partial_fit`", "`partial_fit`, then `transform`"],
        (
            [
                name,
                *(f"{milliseconds_a_row(clone(model), images, is_read=read):.2g}" for read in (False, True)),
            ]
            for name, model in models.items()
        ),
    )
