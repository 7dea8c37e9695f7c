"""Each way in which `piper_sdk` can mislead: shown in the SDK itself where it can be, then shown not to reach us."""

import time
import uuid
from contextlib import closing

import numpy as np
import pytest

from dreamavoid_gym import DreamAvoidError
from real import Hold, frames
from real.arm import Arm
from real.config import ArmConfig, Control
from real.emulator.audit import dangerous, joint_commands
from real.emulator.firmware import Firmware
from real.link import claim_channel

pytestmark = [pytest.mark.real, pytest.mark.filterwarnings("ignore:The 'bustype' argument")]

POSE = np.array([10_000, 20_000, -30_000, 40_000, 85_000, -60_000, 30_000])
QUICK = Control(feedback_seconds=0.2)


@pytest.fixture
def channel():
    return uuid.uuid4().hex


@pytest.fixture
def sdk(channel):
    from piper_sdk import C_PiperInterface_V2

    sdk = C_PiperInterface_V2(channel, judge_flag=False, can_auto_init=False)
    sdk.CreateCanBus(channel, bustype="virtual")
    sdk.ConnectPort(piper_init=False)
    yield sdk
    sdk.DisconnectPort()


@pytest.fixture
def firmware(channel):
    with closing(Firmware(channel, POSE)) as firmware:
        yield firmware


@pytest.fixture
def arm(channel):
    with closing(Arm("left", ArmConfig(channel, (0,) * 6, 0, bus="virtual"), QUICK)) as arm:
        yield arm


@pytest.fixture
def reporting(firmware, until):
    """Keep the arm talking until something is so."""

    def report(condition, pose=POSE):
        return until(lambda: (firmware.advance(0), firmware.report(pose, with_drivers=True), condition())[-1])

    return report


def test_the_sdk_reads_the_emulator_as_we_do(sdk, arm, firmware, reporting):
    firmware.driver_flags[2], firmware.powered = 1 << 4, True
    reporting(lambda: all(sdk.GetArmEnableStatus()) and "a collision (J3's driver)" in arm.fault())
    joints = sdk.GetArmJointMsgs().joint_state
    theirs = [
        *(getattr(joints, f"joint_{n}") for n in range(1, 7)),
        sdk.GetArmGripperMsgs().gripper_state.grippers_angle,
    ]
    assert theirs == arm.feedback.position().tolist() == POSE.tolist()
    assert sdk.GetArmLowSpdInfoMsgs().motor_3.foc_status.collision_status


def test_an_absent_arm_is_not_a_normal_one_at_zero(sdk, arm):
    assert (sdk.GetArmJointMsgs().joint_state.joint_2, sdk.GetArmStatus().arm_status.arm_status) == (0, 0)
    assert "is silent" in arm.fault()


def test_an_arm_that_falls_silent_is_not_still_enabled(sdk, arm, firmware, reporting, until):
    firmware.powered = True
    reporting(lambda: all(sdk.GetArmEnableStatus()) and not arm.fault())
    until(lambda: "is silent" in (arm.fault() or ""))
    assert sdk.EnablePiper()


def test_one_stale_pair_does_not_hide_behind_the_others_timestamp(sdk, arm, firmware, reporting):
    reporting(lambda: not arm.fault())
    firmware.muted, muted_at = {0x2A6}, time.time()
    reporting(lambda: (arm.fault() or "").endswith("has gone silent on 0x2A6 (J3 and J4)"))
    reporting(lambda: sdk.GetArmJointMsgs().time_stamp > muted_at)


def test_a_frame_that_waited_in_a_queue_is_not_fresh(arm):
    import can

    for age, fresh in ((60, False), (0, True)):
        arm.feedback._timeout = 30
        arm.feedback.take(can.Message(time.time() - age, 0x2A5, False, data=bytes(8)))
        assert arm.feedback.is_fresh(0x2A5) is fresh


def test_the_sdk_s_defaults_and_its_resume_are_frames_that_the_audit_catches(sdk, firmware):
    firmware.powered = firmware.grips = True
    sdk.EmergencyStop()
    firmware.advance(0)
    assert firmware.status == 0  # No stop.
    for call in (lambda: sdk.EmergencyStop(2), sdk.ResetPiper, sdk.DisableArm, lambda: sdk.GripperCtrl(0, 1000)):
        call()
    sdk.MotionCtrl_2(1, 1, 50, 0xAD)
    sdk.JointCtrl(999_000, 0, 0, 0, 0, 0)
    firmware.advance(0)
    assert firmware.log[1].data == firmware.log[2].data  # Resume is reset.
    assert not (firmware.powered or firmware.grips)
    assert [frame.can_id for frame in dangerous(firmware.log)] == [0x150, 0x150, 0x150, 0x471, 0x159, 0x151, 0x155]


def test_waking_moving_holding_and_closing_send_none_of_them(arm, firmware, reporting):
    reporting(lambda: not arm.fault())
    assert not firmware.log
    arm.wake(POSE, 20), arm.move(POSE + 100, 50), arm.hold(), arm.close()
    firmware.advance(0)
    assert dangerous(firmware.log) == []
    assert firmware.powered and firmware.grips
    assert [frame.can_id for frame in firmware.log][:4] == [0x155, 0x156, 0x157, 0x471]  # A target before power.


def test_neither_feedback_nor_commands_are_clamped_to_the_piper_s_range(arm, firmware, reporting):
    from piper_sdk import C_PiperInterface_V2

    clamping = C_PiperInterface_V2(uuid.uuid4().hex, False, False, start_sdk_joint_limit=True)
    assert np.degrees(clamping.GetSDKJointLimitParam("j5")[1]) < 71
    reporting(lambda: not arm.fault())
    arm.wake(arm.feedback.position(), 20)
    assert firmware.advance(0)[4] == firmware.target[4] == 85_000


def test_the_sdk_sends_half_a_command_before_a_nan(sdk, firmware):
    with pytest.raises(Exception, match=r"float|int|range"):
        sdk.JointCtrl(1, 2, float("nan"), 4, 5, 6)
    firmware.advance(0)
    assert [frame.can_id for frame in firmware.log] == [0x155]


@pytest.mark.parametrize("value", [np.nan, np.radians(999)])
def test_one_bad_value_keeps_all_fourteen_off_the_bus(emulated, value):
    env = emulated()
    start = env.reset(seed=0)[0]["state"]
    since, action = time.monotonic(), start + 0.04 * (np.arange(14) % 7 < 6)
    action[9] = value
    with pytest.raises(Hold, match="right arm's J3"):
        env.step(action)
    env.close()
    for arm, pose in zip(env.world.arms.values(), start.reshape(2, 7), strict=True):
        times, commands = joint_commands(arm.log)
        assert np.abs(commands[times > since] / 1000 - np.degrees(pose[:6])).max() < 0.5


def test_a_failed_send_is_raised_and_not_only_logged(sdk, arm):
    sdk.GetCanBus().send_bus.shutdown()
    assert sdk.JointCtrl(0, 0, 0, 0, 0, 0) is None
    arm._link._port.send_bus.shutdown()
    with pytest.raises(Hold, match=r"sending 0x151 on .* failed"):
        arm.move(POSE, 50)


def test_a_reading_does_not_change_after_it_is_taken(sdk, arm, reporting):
    reporting(lambda: not arm.fault())
    theirs, ours = sdk.GetArmJointMsgs().joint_state, arm.feedback.position()
    reporting(lambda: theirs.joint_1 == arm.feedback.position()[0] == POSE[0] + 1, POSE + 1)
    assert ours[0] == POSE[0]


def test_the_channel_s_singleton_is_not_shared(sdk, arm, channel):
    assert type(sdk)(channel) is sdk
    assert arm._link._sdk is not sdk


def test_a_channel_has_one_owner(channel, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with claim_channel(channel), pytest.raises(DreamAvoidError, match="in use"):
        Arm("left", ArmConfig(channel, (0,) * 6, 0), QUICK)


def test_an_adapter_that_cannot_be_opened_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with pytest.raises(DreamAvoidError, match=r"Cannot open the slcan channel .* Check its path"):
        Arm("left", ArmConfig(str(tmp_path / "tty"), (0,) * 6, 0, bus="slcan"), QUICK)


@pytest.mark.parametrize(
    ("can_id", "data", "message"),
    [
        (0x2B1, bytes(8), "shifted CAN ids"),
        (0x155, bytes(8), "commands (0x155) from elsewhere"),
        (0x2A1, bytes([1, 1, 1, 0, 0, 0, 0, 0]), "an emergency stop"),
        (0x2A1, bytes([1, 7, 1, 0, 0, 0, 0, 0]), "a collision"),
        (0x2A1, bytes([1, 0, 1, 0, 0, 0, 0, 4]), "error bits 0x0004"),
        (0x2A1, bytes([2, 0, 1, 0, 0, 0, 0, 0]), "teaching"),
        (0x2A8, frames.GRIP.pack(0, 0, 2, 0), "a hot motor (gripper)"),
    ],
)
def test_other_trouble_on_the_bus_is_named(arm, firmware, until, can_id, data, message):
    until(lambda: firmware._send(can_id, data) or message in arm.fault())


def test_an_arm_moved_between_trials_is_not_sent_back_and_waking_does_not_follow_its_sag(arm, firmware, reporting):
    reporting(lambda: not arm.fault())
    arm.wake(POSE, 20)
    reporting(lambda: arm.feedback.obeys)
    arm.forget(), arm.hold()
    firmware.advance(0)
    assert firmware.log[-1].can_id == frames.GRIPPER_COMMAND  # The hold sent nothing.
    arm.wake(POSE + 2000, 20), arm.wake(POSE + 1900, 20)
    firmware.advance(0)
    assert firmware.target.tolist() == [*POSE[:6] + 2000, POSE[6]]  # The gripper squeezes as before.


@pytest.mark.parametrize("index", [0, 6])
def test_a_garbled_reading_that_the_sdk_drops_is_stale_and_not_believed(sdk, arm, reporting, index):
    reporting(lambda: not arm.fault() and sdk.GetArmGripperMsgs().gripper_state.grippers_angle)
    reporting(lambda: arm.fault() or arm.feedback.position()[index] > 10**6, POSE + 10**9 * np.eye(7)[index])
    theirs = sdk.GetArmJointMsgs().joint_state.joint_1, sdk.GetArmGripperMsgs().gripper_state.grippers_angle
    assert theirs == (POSE[0], POSE[6])
    assert arm.feedback.position().tolist() == POSE.tolist()


def test_no_handle_is_shut_after_the_one_in_use_is_opened(channel, monkeypatch):
    """Shutting any handle of a serial adapter takes the adapter off the bus."""
    from can.interfaces.virtual import VirtualBus

    events = []
    for name in ("__init__", "shutdown"):

        def logged(*args, name=name, method=getattr(VirtualBus, name), **options):  # noqa: B008
            events.append(name)
            return method(*args, **options)

        monkeypatch.setattr(VirtualBus, name, logged)
    with closing(Arm("left", ArmConfig(channel, (0,) * 6, 0, bus="virtual"), QUICK)) as arm:
        assert events[-1] == "__init__"
        assert arm._link._port.send_bus is arm._link._port.recv_bus
