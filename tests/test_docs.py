import re

import pytest

import tfcgnn
from tests.serving import rest
from tests.support import ROOT
from tfcgnn.cli import inspect, predict, prepare, train

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
RELEASED = (ROOT / "tests" / "release_0_1_0" / "examples.md").read_text().split("\n## ")[1:]


def python_in(text):
    return re.findall(r"```python\n(.*?)```", text, re.DOTALL)


EXAMPLES = {page.name: blocks for page in PAGES if (blocks := python_in(page.read_text()))}
EXAMPLES |= {
    f"0.1.0 {page.split()[0]}": python_in(page)
    for page in RELEASED
    if not set(python_in(page)) <= {block for blocks in EXAMPLES.values() for block in blocks}
}


@pytest.mark.parametrize("page", EXAMPLES)
def test_the_python_examples_run_and_print_numbers(page, run, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("tfcgnn.data.reading.load_example", lambda: tfcgnn.load_example()[:300])
    monkeypatch.setattr("urllib.request.urlopen", rest.urlopen)
    if "prepared/" in "".join(EXAMPLES[page]):
        assert prepare.main(["--example", "--out", str(tmp_path / "prepared")]) == 0
    (tmp_path / "run").symlink_to(run)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    code = re.sub(r"epochs=\d+", "epochs=1", "\n".join(EXAMPLES[page]))
    (tmp_path / "example.py").write_text(code)  # AutoGraph reads the source of what it converts
    exec(compile(code, str(tmp_path / "example.py"), "exec"), {"__name__": "example"})
    printed = capsys.readouterr().out
    assert re.search(r"\d", printed)
    assert "nan" not in printed.lower()


def test_links_lead_to_pages_and_headings():
    for page in [*PAGES, *(ROOT / "saved_models").rglob("README.md")]:
        prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            headings = re.findall(r"^#+ (.*)", (page.parent / (path or page)).read_text(), re.M)
            anchors = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
            assert anchor in ["", *anchors], (page.name, path, anchor)


def test_the_manual_names_only_flags_that_exist():
    known = "".join(
        command.parser().format_help() for command in (inspect, predict, prepare, train)
    )
    known += " --nodes --ntasks-per-node --gpus-per-task --requeue --logdir --rm"  # of other tools
    known += " --cpus-per-task --cifs --candidates"
    for page in PAGES:
        if page.name != "benchmarks.md":
            for flag in re.findall(r"(?<![\w-])--[a-z][a-z-]++(?!_)", page.read_text()):
                assert flag in known, (page.name, flag)
