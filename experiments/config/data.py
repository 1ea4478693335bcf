"""The law and the start that the `data` and `init` groups describe."""

from dataclasses import fields, replace
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from krasulina_core.arrays import Floats
from krasulina_core.data.atoms import Atoms
from krasulina_core.data.dataset import DataSet
from krasulina_core.data.laws import LAWS, Law
from krasulina_core.data.sampler import SampledLaw, Sampler
from krasulina_core.data.spectrum import RANK_TOLERANCE, Spectrum, flat_tail
from krasulina_core.data.starts import BasinStart, GaussianStart, Start, TiltedStart
from krasulina_core.errors import InputError
from krasulina_core.simulation.streams import Streams
from krasulina_core.verification.claims import ROUNDING
from krasulina_core.verification.setting import start_radius

from ..datafiles import FileOptions, read_rows
from . import plugins
from .config import Config
from .keys import Count, Keys, NonNegative, Positive, Several, Text, choice, kind_of, typed_path

SYNTHETIC_KINDS = ("rank_k", "full_rank", "spectrum")
MAX_RANK = 10**7
# The paper's constants hold b³ and c², which must fit in a float.
SMALLEST, LARGEST = 1e-50, 1e50
# A draw is compared with every atom's weight, and resolves 1e-16.
MOST_ATOMS, LEAST_WEIGHT = 256, 1e-12


class DataKeys(Keys):
    k: Annotated[Count, Field(le=MAX_RANK)]


class ShapedKeys(DataKeys):
    d: Count
    condition: Annotated[float, Field(ge=1, le=1 / SMALLEST)]
    tail: NonNegative = 0.0
    gap: Positive | None = None


class ListedKeys(DataKeys):
    eigenvalues: Several[NonNegative]
    d: Count | None = None


class AtomKeys(DataKeys):
    atoms: Several[Several[Annotated[float, Field(ge=-LARGEST, le=LARGEST)]]]
    weights: Several[Annotated[Positive, Field(le=LARGEST)]] | None
    eigenvalues: Several[Positive] | None
    d: Count | None


class RowKeys(DataKeys):
    centre: bool


class FileKeys(Keys):
    path: Text


class InitKeys(Keys):
    rows: Count
    distance: NonNegative | None = None
    shares: Several[Annotated[NonNegative, Field(le=LARGEST)]] | None = None


def build_law(config: Config, d: int | None = None, key: str = "dimension.values") -> Law:
    """`d`, from `key`, takes the place of `data.d`; a spectrum that is given in full is padded with zeros."""
    own = plugins.is_plugin(config, "data")
    kind = None if own else kind_of(config.tree, "data", (*SYNTHETIC_KINDS, "atoms", "file", "digits"))
    if own:
        law: Law = _users_law(config, config.group("data", DataKeys).k)
    elif kind in SYNTHETIC_KINDS:
        spectrum = _listed(config) if kind == "spectrum" else _shaped(config, d)
        law = LAWS[choice("data.law", config.tree["data"].get("law"), LAWS)](spectrum)
    elif kind == "atoms":
        law = _atoms(config.group("data", AtomKeys))
    else:
        keys = config.group("data", RowKeys)
        law = DataSet.of(_digits() if kind == "digits" else _file(config), keys.k, centre=keys.centre)

    spectrum = law.spectrum
    if not SMALLEST <= spectrum.lambda_k <= spectrum.lambda_1 <= LARGEST:
        raise InputError(f"data: λ₁ and λₖ must lie between {SMALLEST:g} and {LARGEST:g}. Rescale the data")
    if spectrum.gap <= RANK_TOLERANCE * spectrum.lambda_k:
        raise InputError(
            f"data.k={spectrum.k} leaves no gap: eigenvalues {spectrum.k} and {spectrum.k + 1} are both "
            f"{spectrum.lambda_k:.6g}, so the top subspace is not unique. Change data.k or data.eigenvalues"
        )
    if d is not None and d < spectrum.rank:
        raise InputError(f"{key} holds {d}, which is under the rank of the data, {spectrum.rank}")
    return law if d is None else replace(law, spectrum=replace(spectrum, d=d))


def build_start(config: Config, spectrum: Spectrum) -> Start:
    d, k, rows = spectrum.d, spectrum.k, config.tree["init"].get("rows")
    named = {"None": k, "half": max(k, d // 2)}
    keys = InitKeys.read({**config.tree["init"], "rows": named.get(str(rows), rows)}, "init")
    if not k <= keys.rows <= d:
        raise InputError(f"init.rows={keys.rows} must lie between data.k={k} and the dimension, {d}")
    if kind_of(config.tree, "init", ("basin", "gaussian")) == "gaussian":
        return GaussianStart(keys.rows)

    farthest = min(k, d - keys.rows)
    distance = min(start_radius(config.tau), farthest) if keys.distance is None else keys.distance
    if distance > farthest:
        raise InputError(
            f"init.distance={distance:g} is above min(k, d − init.rows) = {farthest}, the largest there is"
        )
    if keys.shares is None:
        return BasinStart(keys.rows, distance)

    if len(keys.shares) != k or not 0 < np.count_nonzero(keys.shares) <= farthest:
        raise InputError(
            f"init.shares must have data.k={k} entries, of which at least one and at most "
            f"min(k, d − init.rows) = {farthest} are positive"
        )
    start = TiltedStart(keys.rows, distance, tuple(keys.shares))
    if (largest := start.squared_sines.max()) > 1 + ROUNDING:
        raise InputError(f"init.distance and init.shares ask for sin²θ = {largest:g}, which is above 1")
    return start


def data_file(config: Config) -> Path | None:
    if config.tree["data"].get("kind") != "file":
        return None
    return typed_path(config.group("data", FileKeys).path)


def _shaped(config: Config, d: int | None) -> Spectrum:
    keys = config.group("data", ShapedKeys)
    d, k, condition = d or keys.d, keys.k, keys.condition
    if k > d:
        raise InputError(f"data.k={k} is above the dimension, data.d={d}")
    if k == 1 and condition != 1:
        raise InputError("data.condition is λ₁/λₖ, so it is 1 where data.k=1")
    if config.tree["data"]["kind"] == "rank_k":
        return flat_tail(d, k, condition)
    if d > MAX_RANK:
        raise InputError(f"data.d={d} is above {MAX_RANK:,}, the limit for full-rank data")
    if keys.gap and keys.gap > 1 / condition:
        raise InputError(f"data.gap must be at most λₖ = {1 / condition:g}, not {keys.gap:g}")
    tail = 1 - keys.gap * condition if keys.gap else keys.tail
    if tail >= 1:
        raise InputError(f"data.tail={tail:g} leaves no gap: it is λₖ₊₁/λₖ, and must be under 1")
    return flat_tail(d, k, condition, max(tail, 0))


def _listed(config: Config) -> Spectrum:
    keys = config.group("data", ListedKeys)
    spectrum = Spectrum.of(keys.eigenvalues, keys.k)
    if spectrum.k > spectrum.rank:
        raise InputError(
            f"data.k={spectrum.k} is above the {spectrum.rank} positive entries of data.eigenvalues"
        )
    return _padded(spectrum, keys.d)


def _atoms(keys: AtomKeys) -> Atoms:
    count, columns = len(keys.atoms), len(keys.atoms[0])
    if count > MOST_ATOMS:
        raise InputError(f"data.atoms has {count:,} rows, and the limit is {MOST_ATOMS}. Use data=file")
    if any(len(atom) != columns for atom in keys.atoms):
        raise InputError("data.atoms must be a list of equally long lists, such as [[1,0],[0,2]]")
    points, weights = np.array(keys.atoms), np.array(keys.weights or [1.0] * count)
    if len(weights) != count:
        raise InputError(f"data.weights must have an entry for each of the {count} atoms, or be null")
    if weights.min() < LEAST_WEIGHT * weights.sum():
        raise InputError(f"data.weights: each must be at least {LEAST_WEIGHT:g} of their sum")

    if keys.eigenvalues is None:
        law = Atoms.of(points, weights, keys.k)
    elif len(keys.eigenvalues) != columns or keys.eigenvalues != sorted(keys.eigenvalues, reverse=True):
        raise InputError(
            f"data.eigenvalues must have one entry for each of an atom's {columns}, largest first"
        )
    else:
        law = Atoms.with_spectrum(points, weights, Spectrum.of(keys.eigenvalues, keys.k))
    if keys.k > law.spectrum.rank:
        raise InputError(f"data.k={keys.k} is above the rank of data.atoms, which is {law.spectrum.rank}")
    return replace(law, spectrum=_padded(law.spectrum, keys.d))


def _padded(spectrum: Spectrum, d: int | None) -> Spectrum:
    if d is not None and d < spectrum.d:
        raise InputError(f"data.d={d} is under the {spectrum.d} coordinates that the data are given in")
    return replace(spectrum, d=d or spectrum.d)


def _file(config: Config) -> Floats:
    data, path = config.tree["data"], typed_path(config.group("data", FileKeys).path)
    given = {field.name: data.get(field.name, field.default) for field in fields(FileOptions)}
    exclude = given["exclude"] if isinstance(given["exclude"], list | tuple) else [given["exclude"]]
    return read_rows(path, FileOptions(**{**given, "exclude": tuple(exclude)}))


def _digits() -> Floats:
    try:
        from sklearn.datasets import load_digits
    except ImportError:
        raise InputError("data=digits needs scikit-learn: install the `sklearn` extra") from None
    return np.array(load_digits().data, dtype=np.float64)


def _users_law(config: Config, k: int) -> SampledLaw:
    sampler = plugins.load(config, "data", reserved=("k",))
    if not isinstance(sampler, Sampler):
        raise InputError(f"data._target_ must give a krasulina_core.Sampler, not {type(sampler).__name__}")
    with plugins.users_code("the sampler of `data`"):
        return SampledLaw.of(sampler, k, Streams(config.seed).generator("check"))
