"""A run of release 0.1.0 with hazards, controls and the oracle, and what that release reported of it."""

import json
from pathlib import Path

import pytest

from dreamavoid_gym.reporting.report import Report

RUN = Path(__file__).parents[1] / "stored/format-1/results-with-controls"


def leaves(node, path=()):
    if not isinstance(node, dict | list):
        return {path: node}
    children = node.items() if isinstance(node, dict) else enumerate(node)
    return {name: leaf for key, child in children for name, leaf in leaves(child, (*path, key)).items()}


def test_it_is_reported_as_it_was(tmp_path):
    report, then = Report(RUN), leaves(json.loads((RUN / "summary.json").read_text()))
    now = leaves(report.summary)
    assert {name: now[name] for name in then} == pytest.approx(then)
    page = report.write(tmp_path).read_text("utf-8")
    assert all(words in page for words in ("Hazard audit", "no-dream (control)", "oracle (yardstick)"))
