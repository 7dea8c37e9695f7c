import re

import pytest
from manual import ROOT, examples

OWN_MODELS = ("A torch flow model", "A diffusion model", "Any function")


@pytest.mark.parametrize(
    "part",
    [["README.md"], ["docs/wrapping.md"], ["docs/serving.md"], ["docs/dreams.md"], ["docs/policies.md", *OWN_MODELS]],
    ids=str,
)
def test_the_python_examples_run_and_decide_something(part, caplog):
    scope = {}
    exec("".join(examples(*part)), scope)
    assert scope["policy"].decision is not None
    assert "base chunk" not in caplog.text


def test_every_link_between_pages_leads_somewhere():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    links = [
        page.parent / link for page in pages for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    ]
    assert links
    assert [link for link in links if not link.exists()] == []
