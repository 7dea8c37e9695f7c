"""From demonstrations to a checkpoint. Acting never imports this."""
