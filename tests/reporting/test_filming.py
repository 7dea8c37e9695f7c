import io
import time
from types import SimpleNamespace

import av
import filmed
import pytest
import toys
from filmed import report_run

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.reporting import filming, video

DISAGREE = {"base": "0010", "dreamavoid": "1101"}
LONG_RUN = 3600


def videos(run):
    return sorted(path.name for path in run.glob("videos/*/*.mp4"))


def test_disagreements_are_filmed_both_ways_round_and_only_once(tmp_path, capsys):
    setups = filmed.write_run(tmp_path, DISAGREE)
    page = report_run(tmp_path, setups, LONG_RUN).read_text("utf-8")
    assert videos(tmp_path) == [f"dreamavoid-vs-base-{seed}.mp4" for seed in (0, 1, 2)]
    assert page.count('src="data:video/mp4') == page.count('src="data:image/png') == 3
    assert page.index("dreamavoid succeeded") < page.index("dreamavoid failed")
    assert capsys.readouterr().err.count("Filming") == 3
    assert report_run(tmp_path, setups, LONG_RUN).read_text("utf-8") == page
    assert "Filming" not in capsys.readouterr().err


def test_a_short_run_gets_one_video_even_without_base(tmp_path):
    setups = filmed.write_run(tmp_path, {"da-abl": "0010", "dreamavoid": "1101"})
    page = report_run(tmp_path, setups, 0).read_text("utf-8")
    assert videos(tmp_path) == ["dreamavoid-vs-da-abl-0.mp4"]
    assert page.count("small share") == 2


@pytest.mark.parametrize(
    ("options", "excuse"),
    [
        ({"fault": "raises"}, "no &lt;b&gt;display"),
        ({"fault": "dies"}, "crashed or hung"),
        ({"fault": "hangs"}, "crashed or hung"),
        ({"fault": "drifts"}, "did not repeat the episode"),
        ({"env": toys.LANDING}, "no rgb_array render mode"),
    ],
)
def test_a_failure_to_film_is_a_line_on_the_page(tmp_path, monkeypatch, options, excuse):
    if options.get("fault") == "hangs":
        monkeypatch.setattr(filming, "HANG_SECONDS", 0.5)
    page = report_run(tmp_path, filmed.write_run(tmp_path, {"base": "0", "dreamavoid": "1"}, **options), LONG_RUN)
    assert excuse in page.read_text("utf-8") and not videos(tmp_path)


def test_an_environment_that_may_be_a_robot_is_never_made(tmp_path, capsys):
    setups = filmed.write_run(tmp_path, DISAGREE, env="filmed:Robot-v0", moved=str(tmp_path / "moved"))
    assert "could move a real robot" in report_run(tmp_path, setups, LONG_RUN).read_text("utf-8")
    assert not (tmp_path / "moved").exists() and "Filming" not in capsys.readouterr().err


def test_the_page_survives_an_interrupt_while_filming(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(filming, "film_examples", interrupt)
    with pytest.raises(KeyboardInterrupt):
        report_run(tmp_path, filmed.write_run(tmp_path, DISAGREE), LONG_RUN)
    assert "3/4" in (tmp_path / "report.html").read_text("utf-8")


class Slow(filmed.Drawn):
    """Its steps and pictures take time on a clock of its own."""

    def __init__(self, monkeypatch, step_seconds=0, drawing_seconds=0):
        super().__init__("rgb_array")
        self.costs, self.now, self.drawn = (step_seconds, drawing_seconds), time.monotonic(), 0
        self.steps = 0
        monkeypatch.setattr(video, "time", SimpleNamespace(monotonic=lambda: self.now))

    def step(self, action):
        self.now, self.steps = self.now + self.costs[0], self.steps + 1
        return super().step(action)

    def render(self):
        self.now, self.drawn = self.now + self.costs[1], self.drawn + 1
        return super().render()


TAKES = [filmed.take("base", 0, False), filmed.take("dreamavoid", 0, True)]


def test_a_slow_renderer_draws_fewer_frames_but_always_the_last(monkeypatch):
    env = Slow(monkeypatch, drawing_seconds=10)
    with av.open(io.BytesIO(video.film(env, TAKES, drawing_seconds=30, limit_seconds=300))) as file:
        last = [frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)][-1].astype(int)
    assert env.drawn <= 2 * (3 + 2)
    left, right = last[4, last.shape[1] // 2 - 10], last[4, -10]
    assert left[0] > 2 * left[1] and right[1] > 2 * right[0]  # A red banner beside a green one.


def test_a_replay_that_cannot_end_in_time_is_given_up_early(monkeypatch):
    env = Slow(monkeypatch, step_seconds=16)
    with pytest.raises(DreamAvoidError, match="too slow"):
        video.film(env, TAKES, drawing_seconds=30, limit_seconds=300)
    assert env.steps == 10
