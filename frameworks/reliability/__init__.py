"""Agreement statistics: arrays in, results out. Nothing here imports Django."""
