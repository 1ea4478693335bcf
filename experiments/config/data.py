"""The law and the start that the `data` and `init` groups describe."""

from dataclasses import fields, replace
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from krasulina_core.arrays import Floats
from krasulina_core.data.dataset import DataSet
from krasulina_core.data.laws import LAWS, Law
from krasulina_core.data.sampler import SampledLaw, Sampler
from krasulina_core.data.spectrum import RANK_TOLERANCE, Spectrum, flat_tail
from krasulina_core.data.starts import BasinStart, GaussianStart, Start
from krasulina_core.errors import InputError
from krasulina_core.simulation.streams import Streams
from krasulina_core.verification.setting import start_radius

from ..datafiles import FileOptions, read_rows
from . import plugins
from .config import Config
from .keys import Count, Keys, NonNegative, Positive, Several, Text, choice, kind_of, typed_path

SYNTHETIC_KINDS = ("rank_k", "full_rank", "spectrum")
MAX_RANK = 10**7
# The paper's constants hold b³ and c², which must fit in a float.
SMALLEST, LARGEST = 1e-50, 1e50


class DataKeys(Keys):
    k: Annotated[Count, Field(le=MAX_RANK)]


class ShapedKeys(DataKeys):
    d: Count
    condition: Annotated[float, Field(ge=1, le=1 / SMALLEST)]
    tail: NonNegative = 0.0
    gap: Positive | None = None


class ListedKeys(DataKeys):
    eigenvalues: Several[NonNegative]


class RowKeys(DataKeys):
    centre: bool


class FileKeys(Keys):
    path: Text


class InitKeys(Keys):
    rows: Count
    distance: NonNegative | None = None


def build_law(config: Config, d: int | None = None) -> Law:
    """`d` takes the place of `data.d`; a spectrum that is given in full is padded with zeros."""
    if plugins.is_plugin(config, "data"):
        law: Law = _users_law(config, config.group("data", DataKeys).k)
    elif (kind := kind_of(config.tree, "data", (*SYNTHETIC_KINDS, "file", "digits"))) in SYNTHETIC_KINDS:
        spectrum = _listed(config) if kind == "spectrum" else _shaped(config, d)
        law = LAWS[choice("data.law", config.tree["data"].get("law"), LAWS)](spectrum)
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
        raise InputError(f"dimension.values holds {d}, which is under the rank of the data, {spectrum.rank}")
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
    return BasinStart(keys.rows, distance)


def data_file(config: Config) -> Path | None:
    return (
        typed_path(config.group("data", FileKeys).path) if config.tree["data"].get("kind") == "file" else None
    )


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
    return spectrum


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
