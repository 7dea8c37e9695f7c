import math

import pytest
import torch

from benchmarks.speed import plug


@pytest.mark.parametrize("name", ["runner", "candidates", "decision"])
def test_each_benchmark_gives_a_ratio(name, monkeypatch):
    monkeypatch.setattr(plug, "SEEDS", range(2))
    monkeypatch.setattr(torch, "set_num_threads", lambda count: None)
    figures = getattr(plug, name)()
    assert "ratio" in figures
    assert all(0 < value < math.inf for value in figures.values())
