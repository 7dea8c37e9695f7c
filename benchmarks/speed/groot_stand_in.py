"""The small policy behind the protocol of GR00T, for timing the tcp:// client: `dreamavoid serve` is ws:// only."""

import sys

import msgpack
import torch
import zmq

from dreamavoid_gym import BUILTIN_TASKS, DreamAvoidWrapper, load_policy, shipped_checkpoint
from dreamavoid_gym.serving.groot_link import decode_object, encode_array

_KEYS = {
    "video": ["front", "left_wrist", "right_wrist", "scene"],
    "state": ["joints"],
    "action": ["joints"],
    "language": ["task"],
}


def serve() -> None:
    torch.set_num_threads(1)
    policy = DreamAvoidWrapper(load_policy("small", shipped_checkpoint(BUILTIN_TASKS["charger"])), method="base")
    config = {kind: {"modality_keys": keys, "delta_indices": [0]} for kind, keys in _KEYS.items()}
    socket = zmq.Context().socket(zmq.REP)
    print(f"Serving at tcp://127.0.0.1:{socket.bind_to_random_port('tcp://127.0.0.1')}", file=sys.stderr)
    while True:
        reply: object = config
        if batch := msgpack.unpackb(socket.recv(), object_hook=decode_object)["data"].get("observation"):
            chunk = policy.infer({"images": batch["video"], "state": batch["state"]["joints"]})["actions"]
            reply = [{"joints": chunk[None]}, {}]
        socket.send(msgpack.packb(reply, default=encode_array))
