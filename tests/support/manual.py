"""The pages of the manual and their examples, for tests to run."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
_FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)


def examples(page, *headings):
    """Return a page's examples; with `headings`, only those before its first section and in the named ones."""
    intro, *sections = re.split(r"^## ", (ROOT / page).read_text("utf-8"), flags=re.MULTILINE)
    chosen = [section for section in sections if not headings or section.partition("\n")[0] in headings]
    assert len(chosen) >= len(headings)
    return re.findall(r"```python\n(.*?)```", "".join([intro, *chosen]), re.DOTALL)


def pages():
    return ["README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]


def blocks_and_prose(page):
    """Return a page's fenced blocks, each as its language and text, and the text around them."""
    text = (ROOT / page).read_text("utf-8")
    return _FENCE.findall(text), _FENCE.sub("", text)


def anchors(page):
    """Return the names by which a link can reach each heading."""
    headings = re.findall(r"^#+ (.+)", blocks_and_prose(page)[1], re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}
