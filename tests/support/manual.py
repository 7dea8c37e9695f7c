"""The Python examples of the manual, for tests to run."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def examples(page, *headings):
    """Return a page's examples; with `headings`, only those before its first section and in the named ones."""
    intro, *sections = re.split(r"^## ", (ROOT / page).read_text("utf-8"), flags=re.MULTILINE)
    chosen = [section for section in sections if not headings or section.partition("\n")[0] in headings]
    assert len(chosen) >= len(headings)
    return re.findall(r"```python\n(.*?)```", "".join([intro, *chosen]), re.DOTALL)
