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
from krasulina_core.verification.claims import Claim, Finding
from krasulina_experiments import load, run
from krasulina_experiments.config.compose import compose
from krasulina_experiments.config.known_keys import BUNDLED
from krasulina_experiments.escaping import latex
from krasulina_experiments.pipeline import execute
from krasulina_experiments.report import build_report
from krasulina_experiments.report.mathematics import typeset
from krasulina_experiments.store.summary import ClaimRecord

PAPER = "https://arxiv.org/abs/1904.01750"
SMALL = ["data.d=4", "data.k=1", "schedule=theorem1_sharp", "trials=16", "steps=20", "workers=1"]
QUICK_AUDIT = "experiment=audit audit.instances=300"
# Run before the command: it removes every built-in claim, and puts the folder edited/ in the place of conf/.
EDITS = """
import sys
sys.path.insert(0, "edited")
from krasulina_core.audit import catalogue
from krasulina_core.theory import registry
from krasulina_experiments.config.suites import read_suite
registry.BUILT_IN.clear()
catalogue.CLAIMS = ()
assert "EDITED" in str(read_suite("audit", quick=True))
"""
AWKWARD = r"<script>alert(1)</script> a|b $x$ 5% a_b_ *c* \input{x} &lt; [l](u) `q` {{7}} #~^ Δᵗ ≤ t₀ é 数"
CHROMIUM = shlex.split(
    "chromium --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
if os.geteuid() == 0:
    # Chromium will not start its sandbox as root.
    CHROMIUM.append("--no-sandbox")
# The page allows no script, so the measuring is done from a page that frames it.
MEASURING = """<!DOCTYPE html><iframe src="report.html" width="1100" height="800"></iframe><script>
onload = () => {
  const frame = document.querySelector("iframe"), page = frame.contentDocument;
  const box = selector => page.querySelector(selector).getBoundingClientRect();
  const seen = {
    images: [...page.images].map(image => image.naturalWidth),
    scripts: page.scripts.length,
    algorithm: box("#algorithm").top,
    stacked: box("mfrac > :first-child").bottom <= box("mfrac > :last-child").top,
    unfolded: page.body.innerText,
  };
  page.querySelectorAll("details").forEach(fold => fold.open = true);
  seen.text = page.body.innerText;
  frame.width = 380;
  seen.overflow = page.documentElement.scrollWidth - frame.contentWindow.innerWidth;
  document.body.textContent = JSON.stringify(seen);
};
</script>"""


class Page(HTMLParser):
    """The tags, attributes and text of some HTML. `tables` has each table as rows of the text of its td cells."""

    def __init__(self, markup):
        super().__init__()
        self.tags = []
        self.attributes = []
        self.text = ""
        self.tables = []
        self._in_cell = False
        self._verdicts_at = 0
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes
        if tag == "table":
            if ("id", "verdicts") in attributes:
                self._verdicts_at = len(self.tables)
            self.tables.append([])
        elif tag == "tr":
            self.tables[-1].append([])
        elif tag == "td":
            self.tables[-1][-1].append("")
            self._in_cell = True

    def handle_endtag(self, tag):
        if tag == "td":
            self._in_cell = False

    def handle_data(self, data):
        self.text += data
        if self._in_cell:
            self.tables[-1][-1][-1] += data

    def values(self, name):
        """The values of one attribute, over all tags."""
        return [value for key, value in self.attributes if key == name]

    @property
    def verdicts(self):
        """The rows of the table of verdicts, less its headings."""
        return [row for row in self.tables[self._verdicts_at] if row]


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    """One small run, of which the others in this file are edited copies."""
    folder = tmp_path_factory.mktemp("real")
    return run("theorem1", [*SMALL, f"hydra.run.dir={folder}"])


@pytest.fixture
def copy(real, tmp_path):
    """A copy of the real run. Each of `claims` is a set of changes to its first claim."""

    def make(name, claims=None, **changes):
        folder = shutil.copytree(real.path, tmp_path / name)
        if claims is not None:
            changes["claims"] = [real.claims[0] | fields for fields in claims]
        (folder / "summary.json").write_text(json.dumps(real.summary | changes))
        return folder

    return make


@pytest.fixture
def released(copy):
    """Like `copy`, but without the fields that versions 0.1.0 and 0.2.0 did not save."""

    def make(name, claims=None, **changes):
        path = copy(name, claims, **changes) / "summary.json"
        summary = without(json.loads(path.read_text()), "caveats")
        summary["claims"] = [without(claim, "origin", "about_runs", "proof") for claim in summary["claims"]]
        path.write_text(json.dumps(summary))
        return path.parent

    return make


@pytest.fixture
def report(tmp_path):
    """Builds the report of some folders in out/, and gives its page."""
    return lambda *runs: Page(build_report(list(runs), tmp_path / "out").read_text(encoding="utf-8"))


def without(fields, *names):
    return {name: value for name, value in fields.items() if name not in names}


def undated(path):
    """The text of one of a report's files, less the time at which it was built."""
    return re.sub(r"Built .* UTC", "", path.read_text(encoding="utf-8"))


def test_the_page_has_each_claim_and_is_self_contained(real, report):
    page = report(real.path, real.path / ".." / real.path.name)
    assert [row[:3] for row in page.verdicts] == [
        [claim["title"], claim["verdict"].replace("_", " "), claim["evidence"]] for claim in real.claims
    ]
    assert page.tags.count("math") >= len(real.claims)
    hypotheses = [hypothesis["name"] for claim in real.claims for hypothesis in claim["hypotheses"]]
    assert hypotheses
    assert all(name in page.text for name in hypotheses)
    assert f"{real.summary['cases']['main']['constants']['b']:.4g} < ∞" in page.text
    assert real.summary["command"] in page.text
    assert [source[:22] for source in page.values("src")] == ["data:image/png;base64,"]
    anchors = {f"#{name}" for name in page.values("id")}
    assert set(page.values("href")) - anchors == {PAPER}
    assert "troubles" not in page.values("id")


def test_a_claim_has_one_row_with_its_worst_verdict(copy, report, tmp_path):
    verdicts_and_slacks = [("holds", 9), ("violated", 0.5), ("violated", 0.25), ("vacuous", 0)]
    for number, (verdict, slack) in enumerate(verdicts_and_slacks):
        copy(f"sweep/{number}", [{"verdict": verdict, "slack": slack, "evidence": "certified"}])
    (row,) = report(tmp_path / "sweep").verdicts
    assert row[1:5] == ["violated", "certified", "0.25× at its worst", "2 violated, 1 holds, 1 vacuous"]


@pytest.mark.parametrize(("verdict", "evidence"), [("holds", "empirical"), ("violated", "certified")])
def test_mixed_evidence_is_not_overstated(copy, report, verdict, evidence):
    claims = [{"verdict": verdict, "evidence": kind, "case": kind} for kind in ("certified", "empirical")]
    assert report(copy("run", claims)).verdicts[0][2] == evidence


def test_surprises_come_first_and_errata_are_marked(copy, report):
    erratum = next(claim for claim in CLAIMS if claim.erratum)
    claims = [
        {"id": erratum.id, "source": erratum.source, "verdict": "violated", "erratum": True},
        {"id": "b", "origin": "user", "verdict": "holds"},
        {"id": "c", "origin": "user", "verdict": "violated"},
        {"id": "d", "origin": "user", "verdict": "inconclusive", "erratum": True},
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
    good = copy("good")
    bad = copy("bad")
    (bad / file).unlink()
    if content:
        (bad / file).write_text(content)
    page = report(bad, good)
    assert f"bad is {state}" in page.text
    assert f"bad is {state}" in (tmp_path / "out/verdicts.md").read_text(encoding="utf-8")
    cases_counted = "2" if "counted" in state else "1"
    assert [row[4] for row in page.verdicts] == [cases_counted] * len(real.claims)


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


def test_origins_are_saved_with_the_run(real):
    saved = {claim["id"]: (claim["origin"], claim["about_runs"]) for claim in real.claims}
    assert saved["theorem1"] == ("paper", True)
    assert saved["theorem1_sharp"] == ("project", True)


@pytest.mark.parametrize(
    ("claim_id", "source", "origin", "about_runs"),
    [
        ("theorem1", "sections A and D", "paper", True),
        ("theorem2_variance", "this project", "project", True),
        ("lemma8", "section H.2", "paper", False),
        ("lemma4", "section F", "paper", False),
        ("monotone", "this project", "project", False),
        # Neither a built-in claim's source nor its id is enough.
        ("mine", "sections A and D", "user", False),
        ("theorem2_variance", "", "user", False),
    ],
)
def test_a_claim_is_built_in_only_by_both_id_and_source(claim_id, source, origin, about_runs):
    finding = Finding(Claim(id=claim_id, source=source), verdict="holds", evidence="exact", note="")
    recorded = ClaimRecord.of(finding, "main")
    assert (recorded.origin, recorded.about_runs) == (origin, about_runs)
    # The audit's checkpoints hold such records on their own, outside any summary.
    released = ClaimRecord.model_validate(without(recorded.plain(), "origin", "about_runs"))
    assert released.plain() == recorded.plain()


def test_a_runs_caveats_are_saved_and_shown(report, tmp_path):
    caveat = "Quick run: it is too short to show anything."
    config = compose(["experiment=theorem1", *SMALL]).model_copy(update={"caveats": (caveat,)})
    result = execute(config, lambda: tmp_path / "run")
    assert result.summary["caveats"] == [caveat]
    assert caveat in repr(result)
    assert caveat in report(result.path).text


@pytest.mark.parametrize(
    ("keys", "suite"),
    [
        (QUICK_AUDIT, "audit"),
        (f"--config-dir mine {QUICK_AUDIT} seed=1", "audit"),
        ("experiment=audit audit.instances=20000 +audit.instances=300", "audit"),
        (f"{QUICK_AUDIT} audit.instances=20000", None),
        ("experiment=audit", None),
        ("experiment=dimension data.condition=2 trials=80 'dimension.values=[10,100]'", "theorem1"),
        ("experiment=dimension data.condition=2 trials=80", None),
        ("experiment=theorem2 data.d=3 data.k=1 steps=3e6 trials=32", "theorem2"),
        ("experiment=noise 'noise.d=[100]' trials=4 steps=2000", "beyond"),
        # A quick suite makes this run in full.
        ("experiment=initialization", None),
    ],
)
def test_a_released_run_has_a_caveat_only_if_a_quick_suite_shortened_it(released, report, keys, suite):
    text = report(released("run", command=f"krasulina {keys}")).text
    assert set(re.findall(r"Suite (\w+)\. Quick run: ", text)) == ({suite} if suite else set())


def test_an_audit_that_was_lengthened_again_has_no_quick_caveat(krasulina, report, tmp_path):
    krasulina(f"{QUICK_AUDIT} audit.instances=301 audit.claims=[lemma8] hydra.run.dir=run", status=0)
    assert load("run").summary["caveats"] == []
    assert "Quick run" not in report(tmp_path / "run").text


def test_a_released_run_is_given_its_origins_and_its_summary_is_left_as_written(real, released):
    folder = released("run")
    result = load(folder)
    assert [claim.plain() for claim in result.typed.claims] == [
        without(claim, "proof") for claim in real.claims
    ]
    assert result.summary == json.loads((folder / "summary.json").read_text())


def test_editing_the_claims_and_the_suites_changes_no_report(copy, released, launch, tmp_path):
    lemma = {"id": "lemma8", "source": "section H.2", "origin": "paper", "about_runs": False}
    command = f"krasulina {QUICK_AUDIT}"
    copy("runs/present", command=command, caveats=["Quick run: as it was saved."])
    copy("runs/present_lemma", [lemma])
    released("runs/released", command=command)
    released("runs/released_lemma", [lemma | {"title": "A released lemma"}])
    before = build_report([tmp_path / "runs"], tmp_path / "before").parent

    conf = shutil.copytree(BUNDLED, tmp_path / "edited/krasulina_conf")
    suites = (conf / "suites.yaml").read_text(encoding="utf-8")
    (conf / "suites.yaml").write_text(suites.replace("it tries 300", "EDITED"), encoding="utf-8")
    ended = launch(f"--report {shlex.quote(str(tmp_path / 'runs'))}", prelude=EDITS).end()
    assert ended.status == 0, ended.err

    (after,) = tmp_path.glob("results/report/*/")
    for name in "report.html", "verdicts.md", "verdicts.tex":
        assert undated(after / name) == undated(before / name)
    for shown in "as it was saved", "it tries 300 instances", "main results", "Lemmas and steps":
        assert shown in undated(after / "report.html")
    assert "Your own" not in undated(after / "report.html")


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
    audited = [{"id": claim.id, "title": claim.title, "statement": claim.statement} for claim in CLAIMS]
    report(real.path, copy("long_name" * 12, [*audited, {"title": AWKWARD}]))
    measuring = tmp_path / "out/measuring.html"
    measuring.write_text(MEASURING)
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
    assert seen["algorithm"] < 800
    assert "Rerun" in seen["text"]
    assert "Rerun" not in seen["unfolded"]
    assert seen["overflow"] <= 0
