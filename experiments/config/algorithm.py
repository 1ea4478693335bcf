"""The update rule that the `algorithm` group names: a built-in one, or the user's own."""

from collections.abc import Callable

from krasulina_core.algorithms.competitors import BatchPCA, ImplicitKrasulina, VarianceReducedPCA
from krasulina_core.algorithms.krasulina import CompiledKrasulina, GreedyGrouse, LiteralKrasulina, Oja
from krasulina_core.algorithms.rule import Rule
from krasulina_core.data.dataset import DataSet
from krasulina_core.data.laws import Law
from krasulina_core.errors import InputError

from . import plugins
from .checked_compiled import checked
from .config import Config
from .keys import kind_of


def _vr_pca(law: Law) -> Rule:
    if not isinstance(law, DataSet):
        raise InputError(
            "the algorithm vr_pca makes full passes over a data set: use data=file or data=digits"
        )
    return VarianceReducedPCA(law.spectrum.eigenvalues, len(law.rows))


# How each built-in rule is made for a law, by the NAME of `algorithm=NAME`. Only VR-PCA needs to know the law.
RULES: dict[str, Callable[[Law], Rule]] = {
    "krasulina": lambda law: CompiledKrasulina(),
    "literal": lambda law: LiteralKrasulina(),
    "oja": lambda law: Oja(),
    "grouse": lambda law: GreedyGrouse(),
    "implicit_krasulina": lambda law: ImplicitKrasulina(),
    "batch_pca": lambda law: BatchPCA(),
    "vr_pca": _vr_pca,
}


def rule_name(config: Config) -> str:
    """The name by which claims and saved files know the rule. A user's rule is named for its YAML file or its class."""
    if not plugins.is_plugin(config, "algorithm"):
        return kind_of(config.tree, "algorithm", RULES)
    name = config.options["algorithm"]
    # An experiment's file may set `_target_` over a bundled option. That rule must not pass for the bundled one.
    return f"own_{name}" if name in RULES else name


def build_rule(config: Config, law: Law) -> Rule:
    """The rule, for samples from `law`. A user's rule is wrapped in checks of what its methods return."""
    if not plugins.is_plugin(config, "algorithm"):
        make_rule = RULES[rule_name(config)]
        return make_rule(law)
    rule = plugins.load(config, "algorithm")
    if not isinstance(rule, Rule):
        raise InputError(f"algorithm must be a krasulina_core.Rule, not {type(rule).__name__}")
    return checked(rule)
