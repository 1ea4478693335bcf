"""The manual's commands and examples run, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
GUIDE = ROOT / "docs/guide.md"
SMALLER = {
    "experiment=theorem2": "steps=1000",
    "experiment=audit": "audit.instances=500",
    "experiment=search": "search.problems=60",
    "experiment=compare": "compare.tuning_trials=1",
}

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def pages_with(language):
    return pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, language)], ids=lambda p: p.name)


@pages_with("sh")
def test_commands_run(page, krasulina, samples, tmp_path):
    for folder in "examples", "results/reference":
        shutil.copytree(ROOT / folder, tmp_path / folder)
    for line in re.findall(r"(?m)^[^#\n].*", "".join(blocks(page, "sh"))):
        program, *words = shlex.split(line, comments=True)
        if program == "make":
            assert f"\n{words[0]}:" in (ROOT / "Makefile").read_text()
        elif words == ["--help"]:
            with pytest.raises(SystemExit, match="0"):
                krasulina("--help")
        else:
            assert program == "krasulina"
            words += [key for experiment, key in SMALLER.items() if experiment in words]
            krasulina(shlex.join(words), status=3 if line.endswith("exits with 3") else 0)


@pages_with("python")
def test_examples_run(page, krasulina, capsys):
    names = {}
    for block in blocks(page, "python"):
        capsys.readouterr()
        exec(compile(block, page.name, "exec"), names)
        printed = capsys.readouterr().out
        if page == GUIDE:
            assert_prints(shown_after(block), printed)
        elif page.name == "README.md":
            assert "violated" in printed
            assert "d = 2," in printed
    assert set(names) > {"__builtins__"}


def test_the_guides_first_command_prints_what_it_shows(krasulina):
    command = blocks(GUIDE, "sh")[0]
    assert_prints(shown_after(command), krasulina(command, status=0).out)


def shown_after(block):
    """The output that the guide shows below a block of code."""
    _, found, rest = GUIDE.read_text().partition(f"{block}```\n\n```text\n")
    assert found, block
    return rest.partition("```")[0]


def assert_prints(shown, printed):
    """Each piece of the text that is shown was printed. A line with … stands for lines that are left out."""
    for piece in shown.split("…\n"):
        assert " ".join(piece.split()) in " ".join(printed.split())


@every_page
def test_links_lead_to_files_and_headings(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", re.sub(r"(?m)^    .*", "", page.read_text())):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            anchors = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
            assert anchor in anchors, link


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []
