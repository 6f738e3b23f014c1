"""The promises about the project's shape, and the docs' examples."""

import ast
import doctest
import re
import subprocess
import sys
import tomllib

import pytest
from lessons import LESSONS, ROOT, broken_links, prose
from packaging.version import Version

import course_lib
import course_lib.models

FLOORS = ["pipeline", "models", "classroom"]
REFERENCE = [ROOT / "docs" / f"{name}.md" for name in ("library", "files", "scaling")]
PAGES = [ROOT / "README.md", ROOT / "docs" / "summary.md", *REFERENCE]


def run(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, cwd=ROOT)


def test_importing_the_library_loads_nothing_heavy():
    loaded = run("-c", "import sys, course_lib.models; print(*sys.modules)").stdout.split()
    heavy = {"spacy", "datasets", "gensim", "matplotlib", "IPython", "sacrebleu", "pandas"}
    assert "torch" in loaded and not heavy & set(loaded)


@pytest.mark.parametrize("floor", FLOORS[:-1])
def test_a_floor_imports_nothing_from_above(floor):
    above = tuple(f"course_lib.{name}" for name in FLOORS[FLOORS.index(floor) + 1 :])
    for path in (ROOT / "course_lib" / floor).rglob("*.py"):
        nodes = ast.walk(ast.parse(path.read_text("utf-8")))
        modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
        assert not [module for module in modules if module.startswith(above)], path


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_the_examples_give_what_they_show(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = "\n".join(re.findall(r"```pycon\n(.*?)```", page.read_text("utf-8"), re.S))
    test = doctest.DocTestParser().get_doctest(source, {}, page.name, str(page), 0)
    failed, tried = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test)
    assert tried and not failed


def test_the_reference_has_a_heading_for_each_public_name():
    headings = re.findall(r"^#+ (.*)", "\n".join(map(prose, REFERENCE)), re.M)
    assert {*course_lib.__all__, *course_lib.models.__all__} <= set(
        re.findall(r"\w+", " ".join(headings))
    )


def test_every_internal_link_leads_somewhere():
    pages = [ROOT / "README.md", *LESSONS, *ROOT.glob("[dt]*/**/*.md")]
    assert not [link for page in pages for link in broken_links(page)]


def test_the_glossary_has_each_term_that_a_lesson_introduces():
    glossary = prose(ROOT / "docs" / "glossary.md").lower()
    for lesson in LESSONS:
        body = prose(lesson).split("## Traps")[0]
        terms = re.findall(r"(?<!\S)\*\*([a-z`][^*.:≤→]*)\*\*", body)
        assert terms and not [t for t in terms if t.lower().removesuffix("s") not in glossary]


def needs(*extras):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    lines = project["dependencies"] + [
        x for e in extras for x in project["optional-dependencies"][e]
    ]
    return dict(re.split("[>=]=", line) for line in lines)


def test_environment_yml_is_in_step_with_pyproject_toml():
    text = (ROOT / "environment.yml").read_text("utf-8")
    renamed = {"pytorch-cpu": "torch", "matplotlib-base": "matplotlib"}
    bounds = {renamed.get(name, name): v for name, v in re.findall(r"- ([\w-]+)>=([\d.]+)", text)}
    assert bounds == needs("lessons", "lab")
    assert "- python=3.12 " in text and "- -e ." in text and "pytorch-cpu" in text
    assert not list(ROOT.glob("*binder")), "such a folder would hide environment.yml from Binder"


@pytest.mark.parametrize("name", ["constraints.txt", "tests/rehearsals/colab.txt"])
def test_no_lower_bound_is_above_the_tested_version_or_colabs(name):
    pins = dict(re.findall(r"^([\w-]+)==(\S+)", (ROOT / name).read_text("utf-8"), re.M))
    bounds = needs("lessons", "lab", "test")
    shared = pins.keys() & bounds.keys()
    assert "torch" in shared and not [n for n in shared if Version(bounds[n]) > Version(pins[n])]
