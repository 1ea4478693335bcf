"""Overrides, as they are read and as they are written.

What Hydra's grammar allows, but has no meaning here, is refused with its cause. A command that this package writes
states the same claim and rule as the config that it comes from, wherever their keys were set.
"""

import math
import shlex
import shutil
from pathlib import Path
from unittest.mock import Mock

import hydra
import pytest
import yaml

from krasulina_core.errors import InputError
from krasulina_experiments import load
from krasulina_experiments.config.compose import compose
from krasulina_experiments.config.restating import restate_claim

EXAMPLES = Path(__file__).parents[2] / "examples"
RESTATED = ("claim", "algorithm", "bound_scale", "judge_from", "judge_any_algorithm")


@pytest.fixture
def mine(tmp_path):
    """The user's config folder, which starts as a copy of the examples."""
    return Path(shutil.copytree(EXAMPLES, tmp_path / "mine"))


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def write_experiment(folder, options, keys, base="search"):
    """Write experiment/hunt.yaml: a bundled experiment, with other options chosen and other keys set."""
    choices = [{f"override /{group}": option} for group, option in options.items()]
    tree = {"defaults": [base, "_self_", *choices], **keys}
    write(folder / "experiment/hunt.yaml", "# @package _global_\n" + yaml.safe_dump(tree, sort_keys=False))


def assert_restated(config, *more):
    """The overrides of `restate_claim` give the same claim and rule in another experiment. Returns them."""
    overrides = restate_claim(config, with_schedule=True).overrides
    again = compose(["experiment=trajectories", *overrides, *more], config.config_dir)
    for key in RESTATED:
        # Unlike ==, repr tells 1 from 1.0 and finds NaN equal to itself.
        assert repr(again.tree[key]) == repr(config.tree[key])
    return overrides


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("-m trials=range(2,9,0)", "a step that is not 0"),
        ("-m tau=range(0.1,0.5,0.0)", "a step that is not 0"),
        ("-m tau=range(nan,1)", "tau=range(nan,1)"),
        ("-m +hydra.sweeper.params.tau=\"'0.1,0.2'\"", "-m seed=0,1"),
        ("hydra.mode=MULTIRUN", "-m seed=0,1"),
    ],
)
def test_a_bad_override_is_refused(line, words, krasulina, tmp_path):
    krasulina(line).assert_refused(words)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("settings", ["{mode: MULTIRUN}", "{sweeper: {params: {seed: '0,1'}}}"])
def test_a_sweep_in_a_users_yaml_is_not_ignored(settings, krasulina, tmp_path):
    text = f"# @package _global_\nexperiment: theorem1\nhydra: {settings}\n"
    write(tmp_path / "mine/experiment/swept.yaml", text)
    krasulina("--config-dir mine experiment=swept").assert_refused("hydra.sweeper.params", "-m seed=0,1")


@pytest.mark.parametrize("name", ["inf", "nan", "12", "1e3", "true", "null"])
def test_an_option_whose_name_hydra_reads_as_a_value_is_refused(name, krasulina, tmp_path):
    write(tmp_path / f"mine/data/{name}.yaml", "defaults: [rank_k, _self_]\nd: 4\n")
    krasulina(f"--config-dir mine data={name}").assert_refused(f"Rename data/{name}.yaml")
    krasulina(f"--config-dir mine \"data='{name}'\" dry_run=true", status=0)


def test_a_search_confirms_under_the_rule_and_scale_of_its_experiment_file(krasulina, mine):
    keys = {"judge_any_algorithm": True, "bound_scale": 0.5, "search": {"claims": ["theorem1_sharp"]}}
    write_experiment(mine, {"algorithm": "oja"}, keys)
    krasulina("--config-dir mine experiment=hunt search.problems=24 workers=1 hydra.run.dir=found", status=3)

    found = load("found")
    (claim,) = found.claims
    assert claim["verdict"] == claim["numbers"]["run"]["verdict"] == "violated"
    assert found.summary["cases"]["theorem1_sharp"]["algorithm"] == "oja"
    program, *words = shlex.split(claim["numbers"]["command"])
    assert program == "krasulina"
    assert {"algorithm=oja", "bound_scale=0.5", "judge_any_algorithm=true"} <= set(words)

    # The printed command makes the confirming run again.
    krasulina(f"{shlex.join(words)} workers=1 hydra.run.dir=again", status=3)
    (again,) = load("again").claims
    assert again["slack"] == claim["slack"]
    assert again["changes"] == claim["changes"]
    assert again["note"].startswith("for algorithm=oja, the bound times 0.5")


def test_the_advised_search_keeps_the_scale_and_the_first_step(krasulina, mine):
    write(
        mine / "loose.py",
        "from krasulina_core import MeanBound\nloose = MeanBound(id='loose', bound=lambda s, t: 1)",
    )
    write(mine / "claim/loose.yaml", "_target_: loose.loose")
    keys = "claim=loose bound_scale=0.5 judge_from=10"
    krasulina(f"--config-dir mine experiment=trajectories {keys} steps=20 hydra.run.dir=run", status=0)
    (advice,) = [note for note in load("run").summary["notes"] if "experiment=search" in note]
    assert advice.splitlines()[-1] == f"krasulina --config-dir mine experiment=search {keys}"


@pytest.mark.parametrize(
    "line",
    [
        "",
        "algorithm=krasulina claim=step_is_free",
        "judge_from=2 claim=zhang_balzano schedule=falling schedule.power=1 claim.erratum=true algorithm=oja",
        "algorithm=momentum ~algorithm.beta",
    ],
)
def test_typed_keys_are_restated_as_they_were_typed(line):
    config = compose(["data.k=3", *line.split(), "seed=1"], EXAMPLES)
    assert assert_restated(config) == line.split()


def test_a_schedule_is_restated_only_if_it_is_the_users_and_is_asked_for():
    users = compose(["schedule=falling", "schedule.first=0.1"], EXAMPLES)
    assert restate_claim(users, with_schedule=True).overrides == ["schedule=falling", "schedule.first=0.1"]
    assert restate_claim(users, with_schedule=False).overrides == []
    built_in = compose(["schedule=constant", "schedule.eta=0.1"])
    assert restate_claim(built_in, with_schedule=True).overrides == []


def test_restated_values_survive_to_the_last_bit(mine):
    numbers = [0.1 + 0.2, 5e-324, 1e22, -0.0, -math.inf, math.nan, 1.0, 1, True, 10**30, None]
    texts = ["", "null", "True", "1e3", "a b", "a,b", "[x]", 'l\'a "b"', "été\nΔ", "a\\", "a\\'b", "k=2"]
    # In a YAML file these are the text ${tau}, and that text after a backslash.
    not_interpolated = ["\\${tau}", "\\\\\\${tau}"]
    values = [*numbers, *texts, *not_interpolated, [], [[1, 2.0], ["a b", None]], {"a": {"b": [1]}}]
    arguments = {f"key{index}": value for index, value in enumerate(values)}

    option = {
        "_target_": "bounds.step_is_free",
        **dict.fromkeys(arguments, 7),
        "table": {1: 2},
        "inner": {"a": 1},
    }
    write(mine / "claim/sub/deep.yaml", yaml.safe_dump(option, sort_keys=False))
    write_experiment(mine, {"claim": "sub/deep"}, {"claim": {**arguments, "inner": {"a": 2}}})
    overrides = assert_restated(compose(["experiment=hunt", "claim.table={1:3}"], mine))
    assert {"claim=sub/deep", "claim.inner.a=2", "claim.table={1:3}"} <= set(overrides)


def test_an_interpolated_key_keeps_its_value_on_another_problem(mine):
    write(mine / "claim/tied.yaml", "_target_: bounds.step_is_free\nlevel: ${tau}")
    config = compose(["claim=tied", "tau=0.25"], mine)
    assert assert_restated(config, "tau=0.75") == ["claim.level=0.25", "claim=tied"]


def test_a_built_in_rule_that_an_experiment_file_sets_inline_is_restated(mine):
    write_experiment(mine, {}, {"algorithm": {"kind": "oja"}})
    assert assert_restated(compose(["experiment=hunt"], mine)) == ["algorithm=oja"]


@pytest.mark.parametrize(
    ("options", "keys", "named"),
    [
        ({"claim": None}, {"claim": {"_target_": "bounds.step_is_free"}}, "claim._target_"),
        ({"claim": "zhang_balzano_isotropic"}, {"claim": {"erratum": True}}, "claim.erratum"),
    ],
)
def test_a_search_is_refused_at_once_if_no_command_can_state_its_claim(options, keys, named, krasulina, mine):
    write_experiment(mine, options, keys)
    krasulina("--config-dir mine experiment=hunt").assert_refused(named, "claim/NAME.yaml")
    assert not Path("results").exists()


def test_a_value_that_no_override_can_give_is_refused(mine):
    write(mine / "claim/odd.yaml", "_target_: bounds.step_is_free\nnames: null")
    write_experiment(mine, {"claim": "odd"}, {"claim": {"names": {"a b": 1}}})
    with pytest.raises(InputError, match=r"claim\.names is set in a way that no command can repeat"):
        restate_claim(compose(["experiment=hunt"], mine), with_schedule=False)


def test_restating_composes_once_and_again_after_an_edit(mine, monkeypatch):
    config = compose(["algorithm=momentum", "algorithm.beta=0.5"], mine)
    composing = Mock(wraps=hydra.compose)
    monkeypatch.setattr(hydra, "compose", composing)
    for _ in range(3):
        assert restate_claim(config, with_schedule=False).overrides == ["algorithm=momentum"]
    assert composing.call_count == 1

    write(mine / "algorithm/momentum.yaml", "_target_: momentum.Momentum\nbeta: 0.9")
    assert restate_claim(config, with_schedule=False).overrides == [
        "algorithm=momentum",
        "algorithm.beta=0.5",
    ]
