import numpy as np
import pytest
from annotated import reaches

from dreamavoid_gym.data.annotation.watching import ask_local
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.vlms.local import LocalVlm
from dreamavoid_gym.vlms.prompt import Clip


class Biased:
    """It always leans to no, but less once the step that the stage names has passed."""

    name = "biased"

    def log_odds(self, parts):
        picture, question = parts
        return -3.0 + (picture.max() / 2 >= int(question.rstrip("?").split()[-1]))


def test_contacts_lie_where_the_answers_rise():
    times = ask_local(Biased(), ["20", "65"], 4, 0.5, reaches(1)[0])
    np.testing.assert_allclose([times.contacts, times.onsets], [[20, 65], [5, 50]], atol=4)
    assert times.source == "model-labelled by biased"
    assert np.isinf(ask_local(Biased(), ["20"], 4, 0.5, reaches(1, success=False)[0]).contacts).all()


@pytest.mark.dino
def test_a_real_model_answers_about_what_it_is_shown():
    vlm = LocalVlm("HuggingFaceTB/SmolVLM-256M-Instruct")
    red, blue = (np.full((64, 64, 3), colour, np.uint8) for colour in ((255, 0, 0), (0, 0, 255)))
    assert vlm.affirms([red, "Is this picture red?"])
    assert not vlm.affirms([Clip([blue], 1), "Is this picture red?"])


@pytest.mark.dino
def test_a_folder_without_a_model_is_named(tmp_path):
    with pytest.raises(DreamAvoidError, match="Cannot load the vision-language model"):
        LocalVlm(str(tmp_path)).affirms(["Well?"])
