"""A policy server that speaks openpi's protocol, and clients for it, for openpi's own server and for GR00T's."""
