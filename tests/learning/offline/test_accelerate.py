import os
import re
import socket
import subprocess
import sys

import numpy as np
import pytest
import torch

from dreamavoid_gym import Checkpoint
from dreamavoid_gym.data.dataset import open_dataset

pytestmark = pytest.mark.dino


def test_two_processes_share_the_encoding_and_cache_what_acting_computes(few, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = ["--multi_gpu", "--num_processes=2", f"--main_process_port={port}", "--no_python", sys.executable]
    command = ["-c", "from dreamavoid_gym.cli.main import main; main()", "train", f"--data={few}", f"--out={tmp_path}"]
    steps = ["--trigger-steps=2", "--evaluator-steps=2", "--perception-steps=2", "--dream-frames=1"]
    ended = subprocess.run(
        [sys.executable, "-m", "accelerate.commands.launch", *launch, *command, *steps],
        env=os.environ | {"ACCELERATE_USE_CPU": "true", "GLOO_SOCKET_IFNAME": "lo"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert ended.returncode == 0, ended.stderr
    assert sorted(re.findall(r"Process (\d) reads the images of 5 episodes", ended.stderr)) == ["0", "1"]
    assert ended.stdout.count(str(tmp_path / "checkpoint")) == 1

    encoder = Checkpoint.load(tmp_path / "checkpoint").encoder
    assert encoder.config == {"name": "facebook/dinov2-small", "side": 42}
    stored = np.concatenate([np.fromfile(path, np.float32)[:-1] for path in tmp_path.glob("cache/features-*/*")])
    live = torch.cat([encoder([one.frames([16])["top"]]) for one in open_dataset(few)])
    distances = torch.cdist(live.double(), torch.from_numpy(stored).view(-1, encoder.size).double())
    assert distances.min(dim=1).values.max() < 1e-2
    assert len(distances.argmin(dim=1).unique()) == 10
