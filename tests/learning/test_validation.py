import pytest

from dreamavoid_gym.learning.validation import choose_search
from dreamavoid_gym.settings import Settings


@pytest.mark.parametrize(
    ("successes", "redraws", "spread", "helps"),
    [
        ({"base": 10, "no redraws": 12, "narrow": 20, "wide": 28}, 3, 8, True),
        ({"base": 10, "no redraws": 12, "narrow": 20, "wide": 18}, 3, 2, True),
        ({"base": 22, "no redraws": 22, "narrow": 23, "wide": 5}, 0, 8, False),
    ],
)
def test_a_wider_search_must_earn_its_place(capsys, successes, redraws, spread, helps):
    settings, evidence = choose_search(Settings(), lambda name, *_: [seed < successes[name] for seed in range(30)])
    assert (settings.redraws, settings.spread, evidence["beats_base"]) == (redraws, spread, helps)
    assert ("does not clearly beat base" in capsys.readouterr().err) != helps
