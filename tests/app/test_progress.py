"""The time left that a run shows, on a clock that the test moves."""

from types import SimpleNamespace

from krasulina_experiments.terminal import progress


def test_the_time_left_leaves_out_a_slow_first_piece_and_work_that_was_resumed(monkeypatch, capsys):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: clock.now))
    with progress.ProgressBar("search", total=100) as bar:
        bar.advance(39, resumed=True)
        for clock.now, work in (60, 1), (70, 20), (80, 40):
            bar.advance(work)
    assert capsys.readouterr().err.splitlines() == [
        "search: 40%",
        "search: 60%, 20 s left",
        "search: finishing",
    ]
