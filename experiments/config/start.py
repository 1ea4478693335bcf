"""The start that the `init` group describes."""

from krasulina_core.data.spectrum import Spectrum
from krasulina_core.data.starts import BasinStart, GaussianStart, Start
from krasulina_core.errors import InputError
from krasulina_core.theory.setting import start_radius

from .config import Config


def build_start(config: Config, spectrum: Spectrum) -> Start:
    init, d, k = config.tree.section("init"), spectrum.d, spectrum.k
    named = {"None": k, "half": max(k, d // 2)}
    rows = named.get(str(init["rows"])) or init.integer("rows")
    if not k <= rows <= d:
        raise InputError(f"init.rows={rows} must lie between data.k={k} and the dimension, {d}")
    if init.choice("kind", ("basin", "gaussian")) == "gaussian":
        return GaussianStart(rows)

    farthest = min(k, d - rows)
    if not init.is_set("distance"):
        return BasinStart(rows, min(start_radius(config.tau), farthest))
    if (distance := init.number("distance", least=0)) > farthest:
        raise InputError(
            f"init.distance={distance:g} is above min(k, d − init.rows) = {farthest}, the largest there is"
        )
    return BasinStart(rows, distance)
