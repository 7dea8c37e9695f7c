"""One thin module per command. Each imports the heavy parts only when it runs."""
