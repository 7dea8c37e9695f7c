"""NVIDIA's DreamDojo as a world model. It needs its own environment and a GPU, so it runs behind a server."""
