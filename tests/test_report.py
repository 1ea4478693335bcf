"""The report, from one small real run and from edited copies of it."""

import json
import os
import re
import shlex
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from krasulina_core.audit.catalogue import CLAIMS
from krasulina_core.errors import InputError
from krasulina_experiments import run
from krasulina_experiments.config.compose import compose
from krasulina_experiments.config.suites import read_suite
from krasulina_experiments.escaping import latex
from krasulina_experiments.report import build_report
from krasulina_experiments.report.mathematics import typeset

PAPER = "https://arxiv.org/abs/1904.01750"
AWKWARD = r"<script>alert(1)</script> a|b $x$ 5% a_b_ *c* \input{x} &lt; [l](u) `q` {{7}} #~^ Δᵗ ≤ t₀ é 数"
CHROMIUM = shlex.split(
    "chromium --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync" + " --no-sandbox" * (os.geteuid() == 0)
)
# The page allows no script, so the measuring is done from a page that frames it.
MEASURING = """<!DOCTYPE html><iframe src="report.html" width="1100" height="800"></iframe><script>
onload = () => {
  const frame = document.querySelector("iframe"), page = frame.contentDocument;
  const box = selector => page.querySelector(selector).getBoundingClientRect();
  const seen = {
    images: [...page.images].map(image => image.naturalWidth),
    scripts: page.scripts.length,
    firstFigure: box("#opening img").top,
    stacked: box("mfrac > :first-child").bottom <= box("mfrac > :last-child").top,
    text: page.body.innerText,
  };
  frame.width = 380;
  seen.overflow = page.documentElement.scrollWidth - frame.contentWindow.innerWidth;
  document.body.textContent = JSON.stringify(seen);
};
</script>"""


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.attributes, self.text, self.tables, self._in_cell = [], [], "", [], False
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes
        if tag == "table":
            self.tables.append([])
        elif tag == "tr":
            self.tables[-1].append([])
        elif tag == "td":
            self.tables[-1][-1].append("")
            self._in_cell = True

    def handle_endtag(self, tag):
        self._in_cell &= tag != "td"

    def handle_data(self, data):
        self.text += data
        if self._in_cell:
            self.tables[-1][-1][-1] += data

    def values(self, name):
        return [value for key, value in self.attributes if key == name]

    @property
    def verdicts(self):
        return [row for row in self.tables[0] if row]


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    folder = tmp_path_factory.mktemp("real")
    keys = ["data.d=4", "data.k=1", "schedule=theorem1_sharp", "trials=16", "steps=20", "workers=1"]
    return run("theorem1", [*keys, f"hydra.run.dir={folder}"])


@pytest.fixture
def copy(real, tmp_path):
    """A copy of the real run. Each of `claims` is a set of changes to its first claim."""

    def make(name, claims=None, **changes):
        folder = shutil.copytree(real.path, tmp_path / name)
        if claims is not None:
            changes["claims"] = [real.claims[0] | each for each in claims]
        (folder / "summary.json").write_text(json.dumps(real.summary | changes))
        return folder

    return make


@pytest.fixture
def report(tmp_path):
    return lambda *runs: Page(build_report(list(runs), tmp_path / "out").read_text(encoding="utf-8"))


def test_the_page_has_each_claim_and_is_self_contained(real, report):
    page = report(real.path, real.path / ".." / real.path.name)
    assert [row[:3] for row in page.verdicts] == [
        [claim["title"], claim["verdict"].replace("_", " "), claim["evidence"]] for claim in real.claims
    ]
    assert page.tags.count("math") >= len(real.claims)
    assert all(each["name"] in page.text for claim in real.claims for each in claim["hypotheses"])
    assert f"{real.summary['cases']['main']['constants']['b']:.4g} < ∞" in page.text
    assert real.summary["command"] in page.text
    assert [source[:22] for source in page.values("src")] == ["data:image/png;base64,"]
    assert set(page.values("href")) - {f"#{name}" for name in page.values("id")} == {PAPER}
    assert "troubles" not in page.values("id")


def test_a_claim_has_one_row_with_its_worst_verdict(copy, report, tmp_path):
    for n, (verdict, slack) in enumerate(
        [("holds", 9), ("violated", 0.5), ("violated", 0.25), ("vacuous", 0)]
    ):
        copy(f"sweep/{n}", [{"verdict": verdict, "slack": slack, "evidence": "certified"}])
    (row,) = report(tmp_path / "sweep").verdicts
    assert row[1:] == ["violated", "certified", "0.25× at its worst", "2 violated, 1 holds, 1 vacuous"]


@pytest.mark.parametrize(("verdict", "evidence"), [("holds", "empirical"), ("violated", "certified")])
def test_mixed_evidence_is_not_overstated(copy, report, verdict, evidence):
    claims = [{"verdict": verdict, "evidence": each, "case": each} for each in ("certified", "empirical")]
    assert report(copy("run", claims)).verdicts[0][2] == evidence


def test_surprises_come_first_and_errata_are_marked(copy, report):
    erratum = next(claim for claim in CLAIMS if claim.erratum)
    claims = [
        {"id": erratum.id, "source": erratum.source, "verdict": "violated", "erratum": True},
        {"id": "b", "verdict": "holds"},
        {"id": "c", "verdict": "violated"},
        {"id": "d", "verdict": "inconclusive", "erratum": True},
    ]
    verdicts = [row[1] for row in report(copy("run", claims)).verdicts]
    assert verdicts == [
        "violated",
        "inconclusive (erratum not confirmed)",
        "holds",
        "violated (erratum)",
    ]


def test_a_scaled_bound_does_not_count_against_the_theorem(real, report, tmp_path):
    keys = shlex.split(real.summary["command"])[2:]
    scaled = run("theorem1", [*keys, "bound_scale=1e-9", "workers=1", f"hydra.run.dir={tmp_path / 'scaled'}"])
    violated = [row[0] for row in report(real.path, scaled.path).verdicts if row[1] == "violated"]
    assert violated
    assert all("[the bound times 1e-09]" in title for title in violated)


@pytest.mark.parametrize(
    ("file", "content", "state"),
    [
        ("summary.json", None, "unfinished, and left out"),
        ("summary.json", '{"format": 1, "cla', "damaged, and left out"),
        ("summary.json", '{"format": 1}', "damaged, and left out"),
        ("theorem1.png", None, "damaged, but its verdicts are counted"),
        ("theorem1.png", "cut", "damaged, but its verdicts are counted"),
        ("trajectories.csv", "case,t\nmain,0\n", "damaged, but its verdicts are counted"),
    ],
)
def test_a_damaged_file_is_listed_and_stops_nothing(real, copy, report, tmp_path, file, content, state):
    good, bad = copy("good"), copy("bad")
    (bad / file).unlink()
    if content:
        (bad / file).write_text(content)
    page = report(bad, good)
    assert f"bad is {state}" in page.text
    assert f"bad is {state}" in (tmp_path / "out/verdicts.md").read_text(encoding="utf-8")
    assert [row[4] for row in page.verdicts] == ["2" if "counted" in state else "1"] * len(real.claims)


@pytest.mark.parametrize(
    "changes",
    [
        {"experiment": "style"},
        {"cases": []},
        {"measurements": [{}]},
        {"claims": [{"verdict": "fine"}]},
        {"claims": [{"slack": "much"}]},
        {"claims": [{"hypotheses": [3]}]},
    ],
)
def test_a_summary_of_the_wrong_shape_is_damaged(real, copy, report, changes):
    page = report(copy("bad", **changes), copy("good"))
    assert "bad is damaged, and left out" in page.text
    assert len(page.verdicts) == len(real.claims)


def test_a_summary_and_a_png_are_enough(real, report, tmp_path):
    shutil.copytree(real.path, tmp_path / "kept", ignore=shutil.ignore_patterns("*.csv", "run.json", "cases"))
    page = report(tmp_path / "kept")
    assert "troubles" not in page.values("id")
    assert page.tags.count("img") == 1


def test_the_default_is_the_newest_of_each_folder(copy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="no run in results"):
        build_report([], None)
    for name in (
        "theorem1/z_old",
        "theorem1/new",
        "all/suite/one",
        "all/suite/two",
        "reference/kept",
        "named",
    ):
        copy(f"results/{name}", [{"title": name}])
    for file in (tmp_path / "results/theorem1/z_old").iterdir():
        os.utime(file, (0, 0))
    path = build_report([], None)
    assert path.parents[1] == Path("results/report")
    titles = {row[0] for row in Page(path.read_text(encoding="utf-8")).verdicts}
    assert titles == {"theorem1/new", "all/suite/one", "all/suite/two", "named"}


def test_a_missing_path_is_refused(real, report, tmp_path):
    with pytest.raises(InputError, match="absent does not exist"):
        report(real.path, tmp_path / "absent")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["theorem1", "theorem2", "audit", "beyond"])
@pytest.mark.parametrize("quick", [True, False])
def test_only_a_quick_suite_has_its_caveat(copy, report, tmp_path, name, quick):
    for each, keys in read_suite(name, quick=quick).runs.items():
        copy(f"suite/{each}", command=compose([*keys, "seed=1"]).command)
    (caveat,) = read_suite(name, quick=True).caveats
    assert (caveat in report(tmp_path / "suite").text) == quick


def test_users_text_stays_text(copy, report, tmp_path):
    claim = dict.fromkeys(("title", "note", "source", "case"), AWKWARD.replace(" a|b", "\na|b"))
    page = report(copy("<u>run", [claim], command=shlex.join(["krasulina", AWKWARD]), notes=[AWKWARD]))
    assert not {"script", "u"} & set(page.tags)
    assert page.verdicts[0][0].split() == AWKWARD.split()
    markdown = (tmp_path / "out/verdicts.md").read_text(encoding="utf-8")
    assert Page(MarkdownIt().enable("table").render(markdown)).verdicts[0][0] == AWKWARD
    assert (tmp_path / "out/verdicts.tex").read_bytes().isascii()
    assert latex("$5_%\n\\x η₀") == r"\$5\_\% \textbackslash{}x \ensuremath{\eta}\textsubscript{0}"


@pytest.mark.parametrize(
    "statement",
    [
        r"\text{<script>x</script>}",
        r"\href{page.html}{x}",
        r"\style{color:red}{x}",
        r"\hspace{1em\" id=\"a}x",
    ],
)
def test_a_statement_cannot_add_markup(statement):
    page = Page(typeset(statement))
    assert "x" in page.text
    assert all(tag.startswith("m") or tag == "code" for tag in page.tags)
    assert not {"href", "style", "id"} & dict(page.attributes).keys()


def test_bad_latex_is_shown_as_text_and_ours_is_typeset():
    assert Page(typeset(r"\left( <b> x^")).text == r"\left( <b> x^"
    for claim in CLAIMS:
        page = Page(typeset(claim.statement))
        assert page.tags[0] == "math"
        assert not re.search(r"\\|&#", page.text), claim.id


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("file", ["verdicts.tex", "paper.tex"])
def test_the_latex_compiles_alone_and_in_a_paper(copy, report, tmp_path, file):
    report(copy("run", [{"title": title} for title in (AWKWARD, *(claim.title for claim in CLAIMS))]))
    (tmp_path / "out/paper.tex").write_text(
        r"\documentclass{article}\begin{document}\input{verdicts}\end{document}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", file]
    done = subprocess.run(command, cwd=tmp_path / "out", capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stdout


@pytest.mark.skipif(not shutil.which("chromium") and os.environ.get("CI") != "true", reason="needs chromium")
def test_the_page_in_chromium(real, copy, report, tmp_path):
    audited = [{"id": each.id, "title": each.title, "statement": each.statement} for each in CLAIMS]
    report(real.path, copy("long_name" * 12, [*audited, {"title": AWKWARD}]))
    (measuring := tmp_path / "out/measuring.html").write_text(MEASURING)
    flags = [f"--user-data-dir={tmp_path / 'profile'}", "--allow-file-access-from-files", "--dump-dom"]
    done = subprocess.run(
        [*CHROMIUM, *flags, measuring.as_uri()], capture_output=True, check=True, timeout=90
    )
    seen = json.loads(Page(done.stdout.decode()).text)
    assert len(seen["images"]) == 2
    assert min(seen["images"]) > 0
    assert seen["scripts"] == 0
    assert AWKWARD in seen["text"]
    assert seen["stacked"]
    assert seen["firstFigure"] < 800
    assert seen["overflow"] <= 0
