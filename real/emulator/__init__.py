"""Emulated arms and cameras, backed by a built-in MuJoCo task, for the real SDK to talk to."""
