"""Noticing a critical phase: the frozen encoders, the model, its labels and the stage scheduler."""
