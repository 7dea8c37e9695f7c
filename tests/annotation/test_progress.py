import email
import io
import json

import numpy as np
import pytest
from annotated import HANG, HANG_UP, reaches

from dreamavoid_gym.data.annotation import labels_for
from dreamavoid_gym.data.annotation.annotate import annotate
from dreamavoid_gym.data.annotation_request import Request
from dreamavoid_gym.data.labels import irreversible
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.vlms.patience import Patience

RISING, COLLAPSING = np.linspace(0, 0.9, 10).tolist(), [0.8] * 6 + [0.2] * 4


def scores(progress=RISING, chances=COLLAPSING):
    success = chances and {"success_probs": [chances]}
    return 200, {
        "outputs_preference": None,
        "outputs_progress": {"progress_pred": [progress]},
        "outputs_success": success,
    }


def robometer(service):
    return Request(progress=f"robometer:{service.url}", sheet_episodes=0)


def test_only_a_lasting_collapse_in_a_lost_episode_is_irreversible():
    chances = np.array([0.9, 0.2, 0.8, 0.5, 0.4])
    assert irreversible(5, True, chances).tolist() == [False, False, False, True, True]
    assert irreversible(3, True, chances[:3]).tolist() == [False, False, True]
    assert not irreversible(5, False, chances).any()


def test_robometer_gets_the_form_its_server_reads(service, tmp_path):
    service.replies, recordings = [scores()], reaches(1, success=False)
    for _ in range(2):
        annotate(recordings, tmp_path, robometer(service))
    [(path, headers, body)], [labels] = service.requests, labels_for(recordings, tmp_path)
    form = email.message_from_bytes(f"Content-Type: {headers['Content-Type']}\r\n\r\n".encode() + body)
    parts = {part.get_param("name", header="Content-Disposition"): part for part in form.get_payload()}
    sample = json.loads(parts["sample_0"].get_payload())
    upload = parts[sample["trajectory"]["frames"]["__numpy_file__"]]
    frames = np.load(io.BytesIO(upload.get_payload(decode=True)))
    assert (path, parts["use_frame_steps"].get_payload()) == ("/evaluate_batch_npy", "true")
    assert (sample["sample_type"], sample["trajectory"]["task"]) == ("progress", "plug it in")
    assert upload.get_filename().endswith(".npy")
    assert list(frames.shape) == sample["trajectory"]["frames_shape"] == [10, 12, 16, 3]
    np.testing.assert_allclose(labels.progress[frames[:, 0, 0, 0] // 2], RISING, atol=1e-6)
    assert (labels.progress_source, len(labels.progress)) == ("model-labelled by Robometer", 91)
    assert 50 <= labels.failed.argmax() <= 59


def test_every_kind_of_bad_reply_is_asked_again(service, pauses, tmp_path):
    service.replies = [
        (429, b"", {"Retry-After": "5"}),
        (500, b"CUDA out of memory"),
        HANG,
        HANG_UP,
        (200, b""),
        (200, b'{"outputs_'),
        (200, {"outputs_progress": None}),
        scores([]),
        scores(RISING[:4]),
        scores([float("nan")] * 10),
        scores([70] * 10),
        scores(chances=["high"] * 10),
        scores(chances=None),
    ]
    [labels] = annotate(reaches(1, success=False), tmp_path, robometer(service), Patience(timeout=1, attempts=20))
    assert (len(service.requests) >= 13, pauses[:2]) == (True, [5, 2])
    assert (labels.progress[-1], labels.failed.argmax()) == (pytest.approx(0.9), 90)


@pytest.mark.parametrize("status", [404, 307])
def test_another_server_or_a_redirect_stops_at_once(service, tmp_path, status):
    service.replies = [(status, b"", {"Location": f"{service.url}/elsewhere"})]
    with pytest.raises(DreamAvoidError, match=f"answered {status}"):
        annotate(reaches(), tmp_path, robometer(service))
    assert len(service.requests) == 1


def test_robometer_needs_a_task(service, tmp_path):
    with pytest.raises(DreamAvoidError, match="give --instruction"):
        annotate(reaches(instruction=""), tmp_path, robometer(service))


@pytest.fixture
def rewards(tmp_path):
    (folder := tmp_path / "rewards").mkdir()
    for index in range(2):
        np.save(folder / f"episode_{index:06d}_progress.npy", np.float32(RISING[:9]))
    np.save(folder / "episode_000001_success.npy", COLLAPSING[:9])
    return folder


def test_the_authors_scores(rewards, tmp_path):
    first, second = annotate(reaches(2, success=False), tmp_path / "out", Request(progress=str(tmp_path)))
    np.testing.assert_allclose(first.progress[[0, 15, 80, 90]], [0, 0.15, 0.8, 0.8], atol=1e-6)
    assert (first.failed.argmax(), second.failed.argmax(), first.progress_source) == (90, 55, "file rewards")


def test_scores_that_do_not_fit_name_the_file(rewards, tmp_path):
    def refused(count, message):
        with pytest.raises(DreamAvoidError, match=message):
            annotate(reaches(count), tmp_path / "out", Request(progress=str(rewards)))

    refused(3, r"episode_000002_progress\.npy, the scores of .* episode 2")
    np.save(rewards / "episode_000001_success.npy", COLLAPSING[:4])
    refused(2, r"episode_000001_success\.npy.*shape \(4,\)")
    (rewards / "summary.json").write_text('{"fps": 10}')
    refused(1, "has 9 scores, but .* needs about 30")
    (rewards / "summary.json").write_text("{")
    refused(1, r"summary\.json")
