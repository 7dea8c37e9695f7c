"""Adapters that put any policy behind one of two small protocols."""
