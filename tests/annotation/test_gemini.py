"""The real google-genai SDK against a loopback service."""

import base64
import io
import json

import av
import numpy as np
import pytest
from annotated import HANG, HANG_UP, gemini_says, reaches

from dreamavoid_gym.data.annotation import labels_for
from dreamavoid_gym.data.annotation.annotate import annotate
from dreamavoid_gym.data.annotation_request import Request
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.vlms.patience import Patience


def times(*stages):
    return gemini_says({"stages": [{"onset": onset, "contact": contact} for onset, contact in stages]})


GOOD = times(("00:01.500", "00:02.200"))
GEMINI = Request("gemini", sheet_episodes=0)
QUOTA = {"error": {"code": 429, "message": "Quota.", "details": [{"@type": "RetryInfo", "retryDelay": "17s"}]}}


def test_the_request_has_a_fine_video_and_a_schema_and_the_labels_name_the_model(gemini, tmp_path):
    gemini.replies = [times(("00:00.500", "00:01.000"), ("00:02.500", "00:03.200"), (None, None))]
    annotate(reaches(1), tmp_path, Request("gemini", stages=("grasp", "insert", "press")))
    [labels], [(path, headers, body)] = labels_for(reaches(1), tmp_path), gemini.requests
    assert (labels.onsets.tolist(), labels.contacts.tolist()) == ([15, 75, np.inf], [30, 90, np.inf])
    assert labels.onset_source == "model-labelled by gemini-3.6-flash"
    assert (path.rpartition("/")[2], headers["x-goog-api-key"]) == ("gemini-3.6-flash:generateContent", "made-up-key")
    sent = json.loads(body)
    video, question = sent["contents"][0]["parts"]
    assert sent["generationConfig"]["responseJsonSchema"]["properties"]["stages"]["minItems"] == 3
    assert all(words in question["text"] for words in ("plug it in", "2. insert", "top, wrist"))
    with av.open(io.BytesIO(base64.urlsafe_b64decode(video["inlineData"]["data"]))) as container:
        seen = np.array([(frame.time, frame.to_ndarray(format="rgb24").mean()) for frame in container.decode(video=0)])
    assert (video["videoMetadata"]["fps"], len(seen)) == (10, 30)
    np.testing.assert_allclose(seen[:, 1], seen[:, 0] * 60, atol=4)  # The video's clock is the episode's.
    assert not any(b"made-up-key" in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())


def test_every_kind_of_bad_reply_is_asked_again(gemini, pauses, tmp_path):
    gemini.replies = [
        (429, QUOTA),
        (429, b"slow down", {"Retry-After": "9"}),
        (503, {"error": {"code": 503, "message": "Overloaded."}}),
        HANG,
        HANG_UP,
        (200, b""),
        (200, b"<html>"),
        (200, {"candidates": []}),
        (200, {"promptFeedback": {"blockReason": "SAFETY"}}),
        gemini_says(""),
        gemini_says('{"stages": [{"onset": "00:0'),
        gemini_says([]),
        times(),
        times(("soon", "later")),
        times(("00:02.0", "00:01.0")),
        times(("00:01.0", None)),
        times(("00:01.0", "01:00.0")),
        GOOD,
    ]
    [labels] = annotate(reaches(1), tmp_path, GEMINI, Patience(timeout=1, attempts=25))
    assert (labels.onsets, labels.contacts, len(gemini.requests) >= 18) == (45, 66, True)
    assert (pauses[:4], max(pauses)) == ([17, 9, 4, 8], 120)


def test_an_episode_without_an_answer_is_named_and_alone_asked_again(gemini, tmp_path):
    gemini.replies = [GOOD, gemini_says(""), GOOD]
    with pytest.raises(DreamAvoidError, match="1 of 3 episodes got no onsets, the first being lab-1"):
        annotate(reaches(), tmp_path, GEMINI, Patience(attempts=1))
    for request in (GEMINI, GEMINI, Request()):
        assert [own.contacts for own in annotate(reaches(), tmp_path, request)] == [66] * 3
    assert len(gemini.requests) == 4
    for other in ("signals", "gemini:another"):
        with pytest.raises(DreamAvoidError, match="Add --overwrite"):
            annotate(reaches(), tmp_path, Request(other))


def test_a_spent_quota_stops_the_run(gemini, tmp_path):
    gemini.replies = [(429, QUOTA)]
    with pytest.raises(DreamAvoidError, match=r"3 episodes in a row .* 429: Quota"):
        annotate(reaches(9), tmp_path, GEMINI, Patience(attempts=2))
    assert len(gemini.requests) == 6


def test_a_refused_key_stops_at_once_and_is_not_shown(gemini, tmp_path):
    gemini.replies = [(403, {"error": {"code": 403, "message": "The key made-up-key is suspended."}})]
    with pytest.raises(DreamAvoidError, match=r"403: The key \[key\] is suspended"):
        annotate(reaches(), tmp_path, GEMINI)
    assert len(gemini.requests) == 1


def test_nothing_is_sent_unasked_or_in_vain(gemini, tmp_path, monkeypatch):
    annotate(reaches(), tmp_path)
    for changes, message in [
        ({"image_stride": 24}, "0.80 s apart"),
        ({"cameras": {}}, "no camera"),
        ({"fps": 0.1}, "900 s"),
    ]:
        with pytest.raises(DreamAvoidError, match=message):
            annotate([*reaches(1), *reaches(1, **changes)], tmp_path, GEMINI)
    monkeypatch.delenv("GEMINI_API_KEY")
    with pytest.raises(DreamAvoidError, match="GEMINI_API_KEY"):
        annotate(reaches(), tmp_path, GEMINI)
    assert gemini.requests == []
