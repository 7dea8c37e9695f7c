import os
import termios

import pytest

from dreamavoid_gym import DreamAvoidError
from real.keyboard import Keyboard


def test_there_is_no_rig_without_a_terminal():
    with pytest.raises(DreamAvoidError, match="terminal"):
        Keyboard(os.pipe()[0])


@pytest.mark.parametrize("early", ["\n", "s", "text\n"])
def test_what_was_typed_before_a_question_does_not_answer_it(typist, until, early):
    typist.press(early)
    until(typist.stop)
    typist.replies = ["q"]
    with pytest.raises(KeyboardInterrupt):
        typist.allow_homing()


@pytest.mark.parametrize("key", [" ", "\x1b", "\n", "q", "\x1b[F", "\x13", "\x1a"])
def test_any_other_key_stops_until_the_next_answer(typist, until, key):
    typist.replies = ["g", "\n"]
    typist.set_scene(0)
    typist.press(key)
    assert "stop key" in until(typist.stop)
    assert typist.verdict() is None
    typist.allow_homing()
    assert typist.stop() is None


@pytest.mark.parametrize(("key", "verdict"), [("s", True), ("F", False)])
def test_a_verdict_is_keyed_in_during_or_after_an_episode(typist, until, key, verdict):
    typist.replies = ["g", key]
    typist.set_scene(0)
    typist.press(key)
    until(lambda: typist.verdict() is not None)
    assert (typist.verdict(), typist.stop(), typist.judge()) == (verdict, None, verdict)


def test_a_lost_terminal_is_a_stop(typist, until):
    os.close(typist.master)
    assert "terminal is gone" in until(typist.stop)


def test_the_terminal_is_given_back(typist):
    assert not termios.tcgetattr(typist.slave)[3] & termios.ECHO
    typist.close()
    assert termios.tcgetattr(typist.slave)[3] & termios.ECHO


def test_enter_pressed_again_to_stop_does_not_home_again(typist, until):
    typist.calm_seconds, typist.replies = 60, ["\n"]
    typist.allow_homing()
    typist.press("\n")
    until(typist.stop)
    typist._choices = "\nq"  # The prompt is back at once.
    typist._take("\n")
    assert typist.stop() and typist._answers.empty()
