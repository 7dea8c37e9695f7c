"""Recorded episodes and their labels."""
