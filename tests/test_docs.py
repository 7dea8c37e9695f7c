import re
import runpy
import shlex
import sys
from functools import partial

import pytest
import tyro
from manual import ROOT, anchors, blocks_and_prose, examples, pages

from dreamavoid_gym.cli.main import main

# The examples of a page that another test names need a simulator, a library or files, which that test has.
SOURCES = (path.read_text("utf-8") for path in ROOT.glob("tests/*/**/test_*.py"))
OTHER_TESTS = "".join(source for source in SOURCES if "examples(" in source)
PLAIN_PAGES = [page for page in pages() if examples(page) and f'"{page}"' not in OTHER_TESTS]
OWN_MODELS = ("docs/policies.md", "A torch flow model", "A diffusion model", "Any function")

MODULE = r"(benchmarks|real|dreamavoid_gym)(\.[a-z_]+)*"
COMMAND = re.compile(rf"(?<![\w/.-])(dreamavoid(?= [a-z])|python -m {MODULE}(?= |$)).*")
SYNOPSIS = re.compile(r"\[-|\.\.\.|\{")


@pytest.mark.parametrize("part", [*zip(PLAIN_PAGES), OWN_MODELS], ids=lambda part: part[0])
def test_the_python_examples_run_and_a_policy_in_them_decides(part, caplog, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scope = {}
    exec("".join(examples(*part)), scope)
    assert "policy" not in scope or scope["policy"].decision is not None
    assert "base chunk" not in caplog.text


def test_the_pages_that_start_a_user_off_are_among_those():
    assert {"README.md", "docs/wrapping.md", "docs/serving.md", "docs/dreams.md"} <= set(PLAIN_PAGES)


def command_lines(page):
    """Yield each of our commands, and whether it is whole: prose and synopses leave arguments out."""
    blocks, prose = blocks_and_prose(page)
    for language, text in blocks:
        for line in text.replace("\\\n", " ").splitlines():
            if language not in ("python", "py") and (language or COMMAND.match(line.removeprefix("$ "))):
                for command in filter(None, map(COMMAND.search, line.partition(" #")[0].split("&&"))):
                    yield re.split(r" [|>] ", command[0])[0], not SYNOPSIS.search(command[0])
    for span in re.findall(r"`([^`]+)`", prose):
        if COMMAND.match(span := span.replace("\n", " ")):
            yield span, False


@pytest.fixture
def parse(monkeypatch):
    """Run a command as far as its parser, and return the exit code."""

    def only_parse(*args, parser=tyro.cli, **options):
        parser(*args, **options)
        raise SystemExit(0)

    def run(words):
        script = words[0] == "dreamavoid"
        monkeypatch.setattr(sys, "argv", words if script else words[2:])
        with pytest.raises(SystemExit) as ended:
            (main if script else partial(runpy.run_module, words[2], run_name="__main__"))()
        return ended.value.code

    monkeypatch.setattr(tyro, "cli", only_parse)
    return run


@pytest.mark.filterwarnings("ignore:.*found in sys.modules")
@pytest.mark.parametrize("page", [page for page in pages() if any(command_lines(page))])
def test_every_command_parses_or_at_least_has_the_flags_it_names(page, parse, capsys):
    for line, whole in dict.fromkeys(command_lines(page)):
        if whole:
            assert parse(shlex.split(line)) == 0, line
            continue
        words = line.split()
        assert parse([*words[: 2 if words[0] == "dreamavoid" else 3], "--help"]) == 0, line
        known = re.findall(r"--[a-z-]+", capsys.readouterr().out)
        assert set(re.findall(r"--[a-z-]+", line)) <= set(known), line


@pytest.mark.parametrize("page", pages())
def test_every_link_leads_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", blocks_and_prose(page)[1]):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
