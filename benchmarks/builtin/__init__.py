"""The built-in PiperX tasks."""
