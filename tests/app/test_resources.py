"""A run that cannot fit in memory or in time is refused before it costs any."""

import re

import psutil
import pytest

from krasulina_core.simulation import problem
from krasulina_experiments import load, pipeline
from krasulina_experiments.execution import engine, memory

linux_only = pytest.mark.skipif(not psutil.LINUX, reason="these limits are Linux's")
# It needs 3.9 GB.
LARGE = "trials=200000 steps=500"


@linux_only
def test_a_limit_on_the_address_space_is_respected(krasulina, tmp_path):
    process = psutil.Process()
    before = process.rlimit(psutil.RLIMIT_AS)
    process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + 10**9, before[1]))
    try:
        krasulina(LARGE).assert_refused("3.9 GB of memory", "ulimit -v")
    finally:
        process.rlimit(psutil.RLIMIT_AS, before)
    assert not list(tmp_path.iterdir())


@linux_only
@pytest.mark.parametrize(
    ("own", "unlimited", "limited"),
    [
        ("0::/job/step", "job/step/memory.max", "job/memory.max"),
        (
            "5:cpu:/other\n4:memory:/unseen/step",
            "memory/job/memory.limit_in_bytes",
            "memory/memory.limit_in_bytes",
        ),
    ],
)
def test_the_limit_of_a_control_group_is_respected(own, unlimited, limited, krasulina, tmp_path, monkeypatch):
    files = {"own": own, unlimited: "max", limited: psutil.Process().memory_info().rss + 5 * 10**8}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(memory, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    krasulina(LARGE).assert_refused("GB of memory", "container or job")
    krasulina("trials=200 steps=500 dry_run=true", status=0)


def test_a_rules_state_is_counted(krasulina):
    line = "experiment=trajectories data.d=200000 trials=2 dry_run=true"
    krasulina(f"{line} algorithm=literal", status=0)
    krasulina(f"{line} algorithm=batch_pca").assert_refused("40,000,400,000 numbers", "GB of memory")


def test_memory_that_runs_out_in_mid_run_is_no_crash(krasulina, monkeypatch):
    def exhaust(*arguments):
        raise MemoryError

    with monkeypatch.context() as patch:
        patch.setattr(engine, "take_piece", exhaust)
        ended = krasulina("steps=10")
    ended.assert_refused("memory ran out")
    krasulina(ended.resume, status=0)


def test_a_refusal_draws_few_starts_and_a_run_all_of_them(krasulina, monkeypatch):
    drawn = []
    draw_starts = problem.draw_starts

    def count_and_draw(law, start, streams, ids):
        drawn.append(len(ids))
        return draw_starts(law, start, streams, ids)

    monkeypatch.setattr(problem, "draw_starts", count_and_draw)
    monkeypatch.setattr(pipeline, "PREVIEWED_STARTS", 2)
    refused = krasulina("init=gaussian trials=20000 steps=1e12")
    refused.assert_refused("max_minutes")
    assert "first 2 starts" in refused.out
    assert drawn == [2, 2]  # It plans with single steps, and then asks whether leaps would do.

    krasulina("init=gaussian trials=60 steps=1 hydra.run.dir=run", status=0)
    result = load("run")
    starts = result.distances("main")[:, 0]
    assert starts[:2].max() < starts.max(), "the previewed starts alone would give the same Δ⁰"
    assert starts.max() == pytest.approx(result.summary["cases"]["main"]["initial_distance"])


def test_more_workers_do_not_shorten_the_estimate_for_one_trial(krasulina, monkeypatch):
    monkeypatch.setattr(engine, "usable_cores", lambda: 64)

    def estimate(keys):
        preview = krasulina(f"steps=1e9 dry_run=true {keys}", status=0).out
        return re.search(r"Estimated time: (.*) on", preview)[1]

    assert estimate("trials=1 workers=64") == estimate("trials=1 workers=1")
    assert estimate("trials=1024 workers=64") == estimate("trials=16 workers=1")
    assert estimate("trials=1024 workers=64") != estimate("trials=1024 workers=1")
