"""The law of the samples, from the `data` group, and the start, from the `init` group.

`data.kind` says where the law comes from:

- `rank_k`, `full_rank` and `spectrum` give the eigenvalues of Σ, and `data.law` names a law with that covariance;
- `atoms` lists a few points and their weights;
- `file` and `digits` are data sets, whose rows are sampled.

With `data._target_` the law is the user's own `Sampler`. `run` may also be given one, or the rows of a data set.
"""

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
from krasulina_core.data.spectrum import RANK_TOLERANCE, Spectrum, counts_as_rounding, flat_tail
from krasulina_core.data.starts import BasinStart, GaussianStart, Start, TiltedStart
from krasulina_core.errors import InputError
from krasulina_core.simulation.streams import Streams
from krasulina_core.verification.setting import ROUNDING, start_radius

from ..datafiles import FileOptions, read_rows
from . import mistakes, plugins
from .config import Config
from .keys import Count, Keys, NonNegative, Positive, Several, Text, choice, kind_of, typed_path

DATA_KINDS = ("rank_k", "full_rank", "spectrum", "atoms", "file", "digits")
# Every positive eigenvalue is held in memory.
MAX_RANK = 10**7
# The range of the data's scale. The paper's constants hold b³ and c², which must fit in a float.
SMALLEST = 1e-50
LARGEST = 1e50
# A uniform draw is compared with the weight of every atom, so the atoms must be few.
MOST_ATOMS = 256
# That draw resolves probabilities of about 1e-16, so a weight must be well above that.
LEAST_WEIGHT = 1e-12


class DataKeys(Keys):
    """The one key that every kind of data has."""

    k: Annotated[Count, Field(le=MAX_RANK)]


class FlatTailKeys(DataKeys):
    """The keys of data=rank_k and data=full_rank. Only the second has `tail` and `gap`."""

    d: Count
    condition: Annotated[float, Field(ge=1, le=1 / SMALLEST)]
    tail: NonNegative = 0.0
    gap: Positive | None = None


class SpectrumKeys(DataKeys):
    """The keys of data=spectrum and data=padded_spectrum."""

    eigenvalues: Several[NonNegative]
    d: Count | None = None


class AtomKeys(DataKeys):
    """The keys of data=atoms."""

    atoms: Several[Several[Annotated[float, Field(ge=-LARGEST, le=LARGEST)]]]
    weights: Several[Annotated[Positive, Field(le=LARGEST)]] | None
    eigenvalues: Several[Positive] | None
    d: Count | None


class DataSetKeys(DataKeys):
    """The keys that data=file, data=digits and an array of rows share."""

    centre: bool


class FileKeys(Keys):
    """The key that names a data file. `FileOptions` has those that say how to read it."""

    path: Text


class InitKeys(Keys):
    """The keys of the `init` group. Only init=basin has `distance` and `shares`."""

    rows: Count
    distance: NonNegative | None = None
    shares: Several[Annotated[NonNegative, Field(le=LARGEST)]] | None = None


# The law


def build_law(config: Config, d: int | None = None, key: str = "dimension.values") -> Law:
    """The law that the `data` group describes.

    An experiment that varies the dimension passes `d`, and for messages the `key` that holds it. That d takes the
    place of `data.d`; data that are given in full are padded with zeros up to it.
    """
    law = _law_of_its_kind(config, d)
    spectrum = law.spectrum
    _require_usable_spectrum(spectrum)
    if d is None:
        return law
    if d < spectrum.rank:
        raise InputError(f"{key} holds {d}, which is under the rank of the data, {spectrum.rank}")
    return replace(law, spectrum=replace(spectrum, d=d))


def data_file(config: Config) -> Path | None:
    """The file that the data are read from, or None for any other kind of data."""
    if config.tree["data"].get("kind") != "file":
        return None
    return typed_path(config.group("data", FileKeys).path)


def _law_of_its_kind(config: Config, d: int | None) -> Law:
    if plugins.is_plugin(config, "data"):
        return _users_law(config)

    if "data" in config.objects:
        keys = config.group("data", DataSetKeys)
        # The rows are centred in place, and an experiment may build its law several times.
        return DataSet.of(config.objects["data"].value.copy(), keys.k, centre=keys.centre)

    kind = kind_of(config.tree, "data", DATA_KINDS)
    if kind == "atoms":
        return _atoms(config.group("data", AtomKeys))
    if kind in ("file", "digits"):
        keys = config.group("data", DataSetKeys)
        rows = _rows_of_file(config) if kind == "file" else _rows_of_digits()
        return DataSet.of(rows, keys.k, centre=keys.centre)

    if kind == "spectrum":
        spectrum = _listed_spectrum(config.group("data", SpectrumKeys))
    else:
        spectrum = _flat_tail_spectrum(config.group("data", FlatTailKeys), d, full_rank=kind == "full_rank")
    law_name = choice("data.law", config.tree["data"].get("law"), LAWS)
    return LAWS[law_name](spectrum)


def _require_usable_spectrum(spectrum: Spectrum) -> None:
    """Refuse a scale at which the theorems' constants overflow, and a top subspace that is not unique."""
    if not SMALLEST <= spectrum.lambda_k <= spectrum.lambda_1 <= LARGEST:
        raise InputError(f"data: λ₁ and λₖ must lie between {SMALLEST:g} and {LARGEST:g}. Rescale the data")
    if spectrum.gap <= RANK_TOLERANCE * spectrum.lambda_k:
        why = f" A gap of at most {RANK_TOLERANCE:g} λₖ counts as rounding." if spectrum.gap > 0 else ""
        raise InputError(
            f"data.k={spectrum.k} leaves no gap: eigenvalues {spectrum.k} and {spectrum.k + 1} are both "
            f"{spectrum.lambda_k:.6g}, so the top subspace is not unique.{why} Change data.k or data.eigenvalues"
        )


def _flat_tail_spectrum(keys: FlatTailKeys, d: int | None, *, full_rank: bool) -> Spectrum:
    """k eigenvalues that fall from 1 to 1/condition, then d − k equal ones, which are 0 unless `full_rank`."""
    if d is None:
        d = keys.d
    if keys.k > d:
        raise InputError(f"data.k={keys.k} is above the dimension, data.d={d}")
    if keys.k == 1 and keys.condition != 1:
        raise InputError("data.condition is λ₁/λₖ, so it is 1 where data.k=1")
    if not full_rank:
        return flat_tail(d, keys.k, keys.condition)
    if d > MAX_RANK:
        raise InputError(f"data.d={d} is above {MAX_RANK:,}, the limit for full-rank data")
    return flat_tail(d, keys.k, keys.condition, tail=_tail_ratio(keys))


def _tail_ratio(keys: FlatTailKeys) -> float:
    """λₖ₊₁/λₖ, from `data.gap` if that is set, and else from `data.tail`."""
    lambda_k = 1 / keys.condition
    if keys.gap is None:
        tail = keys.tail
    elif keys.gap > lambda_k:
        raise InputError(f"data.gap must be at most λₖ = {lambda_k:g}, not {keys.gap:g}")
    else:
        tail = 1 - keys.gap * keys.condition
    if tail >= 1:
        raise InputError(f"data.tail={tail:g} leaves no gap: it is λₖ₊₁/λₖ, and must be under 1")
    # Where the gap is all of λₖ, rounding may leave the ratio just under 0.
    return max(tail, 0)


def _listed_spectrum(keys: SpectrumKeys) -> Spectrum:
    spectrum = Spectrum.of(keys.eigenvalues, keys.k)
    if spectrum.k > spectrum.rank:
        raise InputError(
            f"data.k={spectrum.k} is above the {spectrum.rank} positive entries of data.eigenvalues"
        )
    return _padded(spectrum, keys.d)


def _padded(spectrum: Spectrum, d: int | None) -> Spectrum:
    """The spectrum with eigenvalues of 0 added up to the dimension `data.d`, if that is set."""
    if d is None:
        return spectrum
    if d < spectrum.d:
        raise InputError(f"data.d={d} is under the {spectrum.d} coordinates that the data are given in")
    return replace(spectrum, d=d)


def _atoms(keys: AtomKeys) -> Atoms:
    """The law on a few weighted points. With `data.eigenvalues`, they are mapped so that Σ has that spectrum."""
    points = _atom_points(keys)
    weights = _atom_weights(keys)
    if keys.eigenvalues is None:
        law = Atoms.of(points, weights, keys.k)
    else:
        columns = points.shape[1]
        is_descending = keys.eigenvalues == sorted(keys.eigenvalues, reverse=True)
        if len(keys.eigenvalues) != columns or not is_descending:
            raise InputError(
                f"data.eigenvalues must have one entry for each of an atom's {columns}, largest first"
            )
        law = Atoms.with_spectrum(points, weights, Spectrum.of(keys.eigenvalues, keys.k))
    rank = law.spectrum.rank
    if keys.k > rank:
        why = f". {counts_as_rounding(rank)}" if rank > 0 and keys.k <= min(points.shape) else ""
        raise InputError(f"data.k={keys.k} is above the rank of data.atoms, which is {rank}{why}")
    return replace(law, spectrum=_padded(law.spectrum, keys.d))


def _atom_points(keys: AtomKeys) -> Floats:
    count = len(keys.atoms)
    if count > MOST_ATOMS:
        raise InputError(f"data.atoms has {count:,} rows, and the limit is {MOST_ATOMS}. Use data=file")
    if any(len(atom) != len(keys.atoms[0]) for atom in keys.atoms):
        raise InputError("data.atoms must be a list of equally long lists, such as [[1,0],[0,2]]")
    return np.array(keys.atoms)


def _atom_weights(keys: AtomKeys) -> Floats:
    count = len(keys.atoms)
    if keys.weights is None:
        return np.ones(count)
    weights = np.array(keys.weights)
    if len(weights) != count:
        raise InputError(f"data.weights must have an entry for each of the {count} atoms, or be null")
    if weights.min() < LEAST_WEIGHT * weights.sum():
        raise InputError(f"data.weights: each must be at least {LEAST_WEIGHT:g} of their sum")
    return weights


def _rows_of_file(config: Config) -> Floats:
    path = typed_path(config.group("data", FileKeys).path)
    data = config.tree["data"]
    options = {field.name: data.get(field.name, field.default) for field in fields(FileOptions)}
    # One column to exclude may be written without brackets.
    excluded = options["exclude"]
    options["exclude"] = tuple(excluded) if isinstance(excluded, list | tuple) else (excluded,)
    return read_rows(path, FileOptions(**options))


def _rows_of_digits() -> Floats:
    try:
        from sklearn.datasets import load_digits
    except ImportError:
        raise InputError("data=digits needs scikit-learn: install the `sklearn` extra") from None
    return np.array(load_digits().data, dtype=np.float64)


def _users_law(config: Config) -> SampledLaw:
    """The law of a user's `Sampler`, whose declared covariance and bound are checked on some samples."""
    k = config.group("data", DataKeys).k
    sampler = plugins.load(config, "data", reserved=("k",))
    if not isinstance(sampler, Sampler):
        raise InputError(f"data._target_ must give a krasulina_core.Sampler, not {type(sampler).__name__}")
    with mistakes.users_code("the sampler of `data`"):
        return SampledLaw.of(sampler, k, Streams(config.seed).generator("check"))


# The start


def build_start(config: Config, spectrum: Spectrum) -> Start:
    """The start that the `init` group describes, for data with this spectrum."""
    keys = _init_keys(config, spectrum)
    if kind_of(config.tree, "init", ("basin", "gaussian")) == "gaussian":
        return GaussianStart(keys.rows)

    # At most so many principal angles are not 0, and each adds at most 1 to Δ.
    most_angles = min(spectrum.k, spectrum.d - keys.rows)
    distance = keys.distance
    if distance is None:
        distance = min(start_radius(config.tau), most_angles)
    if distance > most_angles:
        raise InputError(
            f"init.distance={distance:g} is above min(k, d − init.rows) = {most_angles}, the largest there is"
        )
    if keys.shares is None:
        return BasinStart(keys.rows, distance)

    if len(keys.shares) != spectrum.k or not 0 < np.count_nonzero(keys.shares) <= most_angles:
        raise InputError(
            f"init.shares must have data.k={spectrum.k} entries, of which at least one and at most "
            f"min(k, d − init.rows) = {most_angles} are positive"
        )
    start = TiltedStart(keys.rows, distance, tuple(keys.shares))
    largest = start.squared_sines.max()
    if largest > 1 + ROUNDING:
        raise InputError(f"init.distance and init.shares ask for sin²θ = {largest:g}, which is above 1")
    return start


def _init_keys(config: Config, spectrum: Spectrum) -> InitKeys:
    """The keys of the `init` group, with `rows` as a number from k to d."""
    d, k = spectrum.d, spectrum.k
    values = dict(config.tree["init"])
    # Hydra reads the word None as text, and it is taken for null.
    if values.get("rows") in (None, "None"):
        values["rows"] = k
    elif values["rows"] == "half":
        values["rows"] = max(k, d // 2)
    keys = InitKeys.read(values, "init")
    if not k <= keys.rows <= d:
        raise InputError(f"init.rows={keys.rows} must lie between data.k={k} and the dimension, {d}")
    return keys
