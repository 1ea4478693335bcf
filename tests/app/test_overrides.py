"""What Hydra's grammar allows, but has no meaning here, is refused with its cause."""

import pytest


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


@pytest.mark.parametrize("hydra", ["{mode: MULTIRUN}", "{sweeper: {params: {seed: '0,1'}}}"])
def test_a_sweep_in_a_users_yaml_is_not_ignored(hydra, krasulina, tmp_path):
    (tmp_path / "mine/experiment").mkdir(parents=True)
    text = f"# @package _global_\nexperiment: theorem1\nhydra: {hydra}\n"
    (tmp_path / "mine/experiment/swept.yaml").write_text(text)
    krasulina("--config-dir mine experiment=swept").assert_refused("hydra.sweeper.params", "-m seed=0,1")


@pytest.mark.parametrize("name", ["inf", "nan", "12", "1e3", "true", "null"])
def test_an_option_whose_name_hydra_reads_as_a_value_is_refused(name, krasulina, tmp_path):
    (tmp_path / "mine/data").mkdir(parents=True)
    (tmp_path / f"mine/data/{name}.yaml").write_text("defaults: [rank_k, _self_]\nd: 4\n")
    krasulina(f"--config-dir mine data={name}").assert_refused(f"Rename data/{name}.yaml")
    krasulina(f"--config-dir mine \"data='{name}'\" dry_run=true", status=0)
