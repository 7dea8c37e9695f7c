"""Candidate chunks from the policy itself. The samplers are written once, for every adapter."""
