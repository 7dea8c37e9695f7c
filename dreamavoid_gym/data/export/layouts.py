"""What differs between LeRobot's v2.1 and v3.0: where an episode goes, and the lists in meta/."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

FILES_PER_CHUNK = 1000
DATA_MB, VIDEO_MB = 100, 200
Entry = dict[str, Any]


class Version21:
    """An episode has its own files."""

    data_path = "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet"
    video_path = "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"

    def place(self, number: int) -> dict[str, int]:
        return {"episode_chunk": number // FILES_PER_CHUNK, "episode_index": number}

    def is_full(self, path: Path) -> bool:
        return True

    def info(self, episodes: int, videos: int) -> dict[str, int]:
        return {"total_videos": episodes * videos, "total_chunks": -(-episodes // FILES_PER_CHUNK)}

    def write_lists(self, meta: Path, entries: list[Entry], tasks: list[str]) -> None:
        plain = ("episode_index", "tasks", "length", "success", "source")
        _write_lines(meta / "episodes.jsonl", ({key: entry[key] for key in plain} for entry in entries))
        statistics = ({"episode_index": entry["episode_index"], "stats": entry["stats"]} for entry in entries)
        _write_lines(meta / "episodes_stats.jsonl", statistics)
        _write_lines(meta / "tasks.jsonl", ({"task_index": index, "task": task} for index, task in enumerate(tasks)))


class Version30:
    """Episodes share a file until it is full."""

    data_path = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
    video_path = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"

    def place(self, number: int) -> dict[str, int]:
        return {"chunk_index": number // FILES_PER_CHUNK, "file_index": number % FILES_PER_CHUNK}

    def is_full(self, path: Path) -> bool:
        megabytes = VIDEO_MB if path.suffix == ".mp4" else DATA_MB
        return (path.stat().st_size if path.exists() else 0) >= megabytes * 2**20

    def info(self, episodes: int, videos: int) -> dict[str, int]:
        return {"data_files_size_in_mb": DATA_MB, "video_files_size_in_mb": VIDEO_MB}

    def write_lists(self, meta: Path, entries: list[Entry], tasks: list[str]) -> None:
        rows = [
            {key: value for key, value in entry.items() if key != "stats"}
            | {f"stats/{key}/{name}": value for key, stats in entry["stats"].items() for name, value in stats.items()}
            | {f"meta/episodes/{key}": value for key, value in self.place(0).items()}
            for entry in entries
        ]
        table = pa.Table.from_pylist(rows)
        outcomes = table.schema.get_field_index("success")  # Its type cannot be inferred if all are unknown.
        (meta / "episodes/chunk-000").mkdir(parents=True)
        table = table.set_column(outcomes, "success", table["success"].cast(pa.bool_()))
        pq.write_table(table, meta / "episodes/chunk-000/file-000.parquet")
        # LeRobot reads the tasks through pandas, and expects their text as the index.
        kinds = {"task_index": ("int64", "int64"), "task": ("unicode", "object")}
        columns = [
            {"name": name, "field_name": name, "pandas_type": pandas, "numpy_type": numpy, "metadata": None}
            for name, (pandas, numpy) in kinds.items()
        ]
        pandas = json.dumps({"index_columns": ["task"], "column_indexes": [], "columns": columns})
        listed = pa.table({"task_index": range(len(tasks)), "task": tasks}, metadata={"pandas": pandas})
        pq.write_table(listed, meta / "tasks.parquet")


LAYOUTS: dict[str, Version21 | Version30] = {"v3.0": Version30(), "v2.1": Version21()}


def _write_lines(path: Path, lines: Iterable[Entry]) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(line) + "\n" for line in lines)
