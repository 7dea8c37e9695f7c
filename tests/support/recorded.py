"""Small episodes in each format, laid out as the format's own recorder does, with frames that tell steps apart."""

import io
import json

import h5py
import numpy as np
from PIL import Image

SIZE = (32, 48)


def clip(length, seed=0, size=SIZE):
    """Red rises with the step, green with the column and blue with the row, so that any slip or turn shows."""
    steps, rows, columns = np.ogrid[:length, : size[0], : size[1]]
    channels = (20 + 17 * steps + 7 * seed) % 230, 40 + 160 * columns // size[1], 240 - 100 * rows // size[0]
    return np.stack(np.broadcast_arrays(*channels), -1).astype(np.uint8)


def numbers(length, width, seed=0):
    return np.random.default_rng(seed).normal(size=(length, width)).astype(np.float32)


def alike(found, expected, within=4):
    """Equal but for compression. Neighbouring steps differ by 17 in red."""
    return found.shape == expected.shape and np.abs(found.astype(int) - expected).mean((1, 2)).max() < within


def jpeg(image):
    file = io.BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=95)
    return file.getvalue()


def through_opencv(images):
    """What `cv2.imencode` makes of RGB, which it takes for BGR."""
    return [jpeg(image[..., ::-1]) for image in images]


def aloha(path, length=6, seed=0, storage="raw", cameras=("cam_high", "cam_wrist"), size=SIZE, **attributes):
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        file.attrs.update(attributes)
        file["action"], file["observations/qpos"] = numbers(length, 4, seed), numbers(length, 5, seed + 1)
        for number, camera in enumerate(cameras):
            key, images = f"observations/images/{camera}", clip(length, seed + number, size)
            if storage == "padded":
                rows = through_opencv(images)
                file[key] = [np.frombuffer(row.ljust(max(map(len, rows)) + 9, b"\0"), np.uint8) for row in rows]
                file.require_dataset("compress_len", (len(cameras), length), "f4")[number] = list(map(len, rows))
            elif storage == "strings":
                file[key] = np.array(through_opencv(images))
            elif storage == "ragged":
                stored = file.create_dataset(key, (length,), h5py.vlen_dtype(np.uint8))
                for step, image in enumerate(images):
                    stored[step] = np.frombuffer(jpeg(image), np.uint8)
            else:
                file[key] = images.transpose(0, 3, 1, 2) if storage == "channels first" else images
    return path


def aloha_folder(folder, lengths=(6, 9, 7), outcomes=(True, False, True), **options):
    for index, (length, success) in enumerate(zip(lengths, outcomes, strict=False)):
        verdict = {} if success is None else {"success": success}
        aloha(folder / f"episode_{index}.hdf5", length, index, instruction=f"task {index % 2}", **verdict, **options)
    return folder


def rewrite(path, key, change):
    with h5py.File(path, "a") as file:
        changed = change(file.pop(key)[()])
        if changed is not None:
            file[key] = changed


def libero(path, demos=2, length=5, official=True):
    with h5py.File(path, "w") as file:
        data = file.create_group("data")
        if official:
            data.attrs["problem_info"] = json.dumps({"language_instruction": "open the drawer"})
            data.attrs["env_args"] = json.dumps({"env_kwargs": {"control_freq": 20}})
            data.attrs.update(macros_image_convention="opengl", num_demos=demos)
        for index in range(demos):
            demo = data.create_group(f"demo_{index}")
            demo["actions"], demo["rewards"] = numbers(length, 7, index), np.eye(length, dtype=np.uint8)[-1]
            demo["obs/ee_states"], demo["obs/gripper_states"] = np.hsplit(numbers(length, 8, index + 1), [6])
            demo["obs/joint_states"] = numbers(length, 7)
            demo["obs/agentview_rgb"], demo["obs/eye_in_hand_rgb"] = clip(length, index), clip(length, index + 1)
    return path


def robotwin(folder, index=0, length=5):
    for name in ("data", "instructions"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    (folder / f"instructions/episode{index}.json").write_text(json.dumps({"seen": ["Hand it over."], "unseen": ["x"]}))
    with h5py.File(folder / f"data/episode{index}.hdf5", "w") as file:
        file["joint_action/vector"] = numbers(length, 14)
        for number, camera in enumerate(("head_camera", "left_camera", "right_camera", "front_camera")):
            file[f"observation/{camera}/rgb"] = np.array(through_opencv(clip(length, number)))
    return folder
