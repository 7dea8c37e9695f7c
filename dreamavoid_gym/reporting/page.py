"""report.html: one file that needs no script and no network."""

import base64
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from dreamavoid_gym.reporting import cells, findings, text
from dreamavoid_gym.reporting.examples import Example

MOST_VIDEO_BYTES = 3_000_000


@dataclass(frozen=True)
class Exhibit:
    example: Example
    plot: str | None  # Data URIs.
    video: str | None
    excuse: str | None  # Why there is no video.
    dreams: dict[int, str]  # A data URI for each intervention, by step.
    dreamless: str | None  # Why there are none.


def exhibit(run: Path, example: Example, plot: bytes | None) -> Exhibit:
    path = example.video(run)
    video = excuse = None
    if path.exists() and path.stat().st_size <= MOST_VIDEO_BYTES:
        video = _data_uri("video/mp4", path.read_bytes())
    elif path.exists():
        excuse = f"it is too large to embed; see {path.relative_to(run)}"
    elif example.excuse(run).exists():
        excuse = example.excuse(run).read_text("utf-8", "replace")[:300].rstrip(".")
    elif example.reference:
        excuse = "no run command has filmed these two episodes"
    pictures = [path for path in example.dreams(run).glob("*.jpg") if path.stem.isdecimal()]
    boards = {int(path.stem): _data_uri("image/jpeg", path.read_bytes()) for path in pictures}
    note = example.dreams(run) / "why-not.txt"
    dreamless = note.read_text("utf-8", "replace")[:300].rstrip(".") if note.exists() and not boards else None
    return Exhibit(example, _data_uri("image/png", plot) if plot else None, video, excuse, boards, dreamless)


def render_page(**content: Any) -> str:
    return _templates().get_template("report.html").render(content)


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    shared = (
        *(cells.count, cells.interval, cells.number, cells.p_value, cells.plain, cells.points),
        *(
            text.method_labels,
            text.notes,
            findings.deciding_p,
            findings.harm_lines,
            findings.idle_lines,
            findings.control_lines,
        ),
        *(findings.headroom_line, findings.headroom_rows, findings.audit_rows),
    )
    templates.globals.update({function.__name__: function for function in shared}, several=_several)
    return templates


def _several(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _data_uri(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
