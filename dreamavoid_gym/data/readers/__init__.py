"""One reader for each format of recorded episodes."""

INFO_FILE = "meta/info.json"  # What makes a folder a LeRobot dataset.
