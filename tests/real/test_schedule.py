import pytest

from dreamavoid_gym import DreamAvoidError
from real.schedule import KEY_FILE, shuffled

JOBS = [(method, seed) for seed in range(200) for method in ("base", "dreamavoid")]


def test_each_scene_has_every_method_in_an_order_of_its_own(tmp_path):
    order = shuffled(JOBS, tmp_path)
    assert sorted(order) == sorted(JOBS)
    assert [seed for _, seed in order] == [seed for _, seed in JOBS]
    assert 55 < sum(method == "base" for method, _ in order[::2]) < 145  # Six standard deviations.


def test_a_resumed_run_keeps_its_order_and_a_new_one_cannot_be_foreseen(tmp_path):
    order = shuffled(JOBS, tmp_path / "a")
    assert shuffled(sorted(order[51:]), tmp_path / "a") == order[51:]
    assert shuffled(JOBS, tmp_path / "b") != order


@pytest.mark.parametrize("content", ['{"format": 1, "order": 1}', '{"format": 1, "key": []}', "[]", "{"])
def test_a_damaged_key_is_refused_by_name(tmp_path, content):
    (tmp_path / KEY_FILE).write_text(content)
    with pytest.raises(DreamAvoidError, match=KEY_FILE):
        shuffled(JOBS, tmp_path)
