"""Running episodes, keeping their results, and reporting on them."""
