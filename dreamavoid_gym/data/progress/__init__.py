"""Progress labels: from time and outcome alone, the simulator, Robometer, or files of its scores."""
