"""World models that dream in pixels, and decoders that show what the others dream."""
