"""Scoring candidates: world models, value models and the selectors that need neither."""
