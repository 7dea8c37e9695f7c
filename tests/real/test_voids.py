import pytest

from dreamavoid_gym import DreamAvoidError
from real.voids import VOIDS_FILE, add_void, voided


def test_a_list_that_was_cut_short_loses_nothing(tmp_path):
    add_void(tmp_path, "cup", "base", 0, "a stop key")
    (tmp_path / VOIDS_FILE).write_text('{"format": 1, "tri')
    add_void(tmp_path, "cup", "dreamavoid", 1, "a stale camera")
    assert [trial["reason"] for trial in voided(tmp_path)] == ["a stop key", "a stale camera"]


@pytest.mark.parametrize("trials", ["3", "[3]", "[{}]", '[{"method": []}]', "[" * 100_000], ids=lambda text: text[:16])
def test_a_wrongly_edited_list_is_refused_and_left_as_it_is(tmp_path, trials):
    (tmp_path / VOIDS_FILE).write_text(content := f'{{"format": 1, "trials": {trials}}}')
    with pytest.raises(DreamAvoidError, match=VOIDS_FILE):
        add_void(tmp_path, "cup", "base", 0, "a stop key")
    assert (tmp_path / VOIDS_FILE).read_text() == content
