"""The law that the `data` group describes."""

from dataclasses import fields, replace
from pathlib import Path

import numpy as np

from krasulina_core.arrays import Floats
from krasulina_core.data.dataset import DataSet
from krasulina_core.data.laws import LAWS, Law
from krasulina_core.data.sampler import SampledLaw, Sampler
from krasulina_core.data.spectrum import RANK_TOLERANCE, Spectrum, flat_tail
from krasulina_core.errors import InputError
from krasulina_core.simulation.streams import Streams

from ..datafiles import FileOptions, read_rows
from . import plugins
from .config import Config
from .section import Section, typed_path

SYNTHETIC_KINDS = ("rank_k", "full_rank", "spectrum")
MAX_RANK = 10**7
# The paper's constants hold b³ and c², which must fit in a float.
SMALLEST, LARGEST = 1e-50, 1e50


def build_law(config: Config, d: int | None = None) -> Law:
    """`d` takes the place of `data.d`; a spectrum that is given in full is padded with zeros."""
    data = config.tree.section("data")
    if plugins.is_plugin(config, "data"):
        law: Law = _users_law(config, data.integer("k"))
    elif data.choice("kind", (*SYNTHETIC_KINDS, "file", "digits")) in SYNTHETIC_KINDS:
        spectrum = _listed(data) if data["kind"] == "spectrum" else _shaped(data, d or data.integer("d"))
        law = LAWS[data.choice("law", LAWS)](spectrum)
    else:
        k, centre = data.integer("k"), data.flag("centre")
        law = DataSet.of(_digits() if data["kind"] == "digits" else _file(data), k, centre=centre)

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


def data_file(config: Config) -> Path | None:
    data = config.tree.section("data")
    return _path(data) if data.values.get("kind") == "file" else None


def _shaped(data: Section, d: int) -> Spectrum:
    k, condition = data.integer("k", most=MAX_RANK), data.number("condition", 1, 1 / SMALLEST)
    if k > d:
        raise InputError(f"data.k={k} is above the dimension, data.d={d}")
    if k == 1 and condition != 1:
        raise InputError("data.condition is λ₁/λₖ, so it is 1 where data.k=1")
    if data["kind"] == "rank_k":
        return flat_tail(d, k, condition)
    if d > MAX_RANK:
        raise InputError(f"data.d={d} is above {MAX_RANK:,}, the limit for full-rank data")
    tail = (
        1 - data.positive("gap", most=1 / condition) * condition
        if data.is_set("gap")
        else data.number("tail", 0)
    )
    if tail >= 1:
        raise InputError(f"data.tail={tail:g} leaves no gap: it is λₖ₊₁/λₖ, and must be under 1")
    return flat_tail(d, k, condition, max(tail, 0))


def _listed(data: Section) -> Spectrum:
    eigenvalues = [entry.number("eigenvalues", least=0) for entry in data.entries("eigenvalues")]
    spectrum = Spectrum.of(eigenvalues, data.integer("k"))
    if spectrum.k > spectrum.rank:
        raise InputError(
            f"data.k={spectrum.k} is above the {spectrum.rank} positive entries of data.eigenvalues"
        )
    return spectrum


def _path(data: Section) -> Path:
    return typed_path(data.text("path"))


def _file(data: Section) -> Floats:
    given = {field.name: data[field.name] for field in fields(FileOptions)}
    exclude = given["exclude"] if isinstance(given["exclude"], list) else [given["exclude"]]
    return read_rows(_path(data), FileOptions(**{**given, "exclude": tuple(exclude)}))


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
