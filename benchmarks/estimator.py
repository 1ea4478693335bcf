"""MatrixKrasulina against IncrementalPCA and PCA on Fashion-MNIST, on one core."""

import gzip
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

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
IDX_HEADER_BYTES = 16
PIXELS = 28 * 28
SEEDS = range(3)
# A model first sees so many rows at once, and is then timed on so many single rows.
WARM_ROWS = 10_240
SINGLE_ROWS = 1024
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


class Fit(NamedTuple):
    """One fit's Δ from exact PCA, and its CPU time."""

    distance: float
    seconds: float


def load_images() -> Floats:
    """The training images, one in each row."""
    pixels = np.frombuffer(gzip.decompress(IMAGES.read_bytes()), np.uint8, offset=IDX_HEADER_BYTES)
    return pixels.reshape(-1, PIXELS).astype(np.float64)


def measure(fit: Callable[[Floats, int], Any], images: Floats, axes: Floats, seed: int) -> Fit:
    """Fit one method, and compare its components with the exact `axes`."""
    start = time.process_time()
    components = fit(images, seed).components_
    seconds = time.process_time() - start
    return Fit(subspace_distance(axes, components), seconds)


def milliseconds_a_row(model: Any, images: Floats, *, is_read: bool) -> float:
    """The cost of `partial_fit` on a single row, well into a stream. With `is_read`, each row is also transformed."""
    model.partial_fit(images[:WARM_ROWS])
    start = time.process_time()
    for row in images[WARM_ROWS : WARM_ROWS + SINGLE_ROWS, None]:
        model.partial_fit(row)
        if is_read:
            model.transform(row)
    return 1000 * (time.process_time() - start) / SINGLE_ROWS


def compare_whole_fits(images: Floats) -> None:
    """Print each method's median Δ and best time, over the seeds."""
    axes = np.linalg.eigh(np.cov(images, rowvar=False)).eigenvectors.T[-K:]
    fits: dict[str, list[Fit]] = {name: [] for name in METHODS}
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # from n_passes=1
        # The methods take turns, so that a busy spell meets them all.
        for seed in SEEDS:
            for name, method in METHODS.items():
                fits[name].append(measure(method, images, axes, seed))

    baseline_seconds = min(fit.seconds for fit in fits[BASELINE])
    rows = []
    for name in METHODS:
        distance = np.median([fit.distance for fit in fits[name]])
        seconds = min(fit.seconds for fit in fits[name])
        rows.append([name, f"{distance:.2g}", f"{seconds:.2f}", f"{baseline_seconds / seconds:.1f}"])
    print_table(["method", "Δ", "CPU seconds", f"times as fast as {BASELINE}"], rows)


def compare_single_rows(images: Floats) -> None:
    """Print what each streaming model costs when it is given one row a call."""
    models = {
        "`MatrixKrasulina`": MatrixKrasulina(K, random_state=0),
        "`MatrixKrasulina`, `batch_size=32`": MatrixKrasulina(K, random_state=0, batch_size=32),
        BASELINE: IncrementalPCA(K),
    }
    rows = []
    for name, model in models.items():
        fit_alone = milliseconds_a_row(clone(model), images, is_read=False)
        fit_and_transform = milliseconds_a_row(clone(model), images, is_read=True)
        rows.append([name, f"{fit_alone:.2g}", f"{fit_and_transform:.2g}"])
    print_table(["one row a call, in ms", "`partial_fit`", "`partial_fit`, then `transform`"], rows)


def main() -> None:
    if not IMAGES.is_file():
        print(f"Not run: {IMAGES} is missing. Debian's package dataset-fashion-mnist installs it.")
        return
    images = load_images()
    compare_whole_fits(images)
    print()
    compare_single_rows(images)
