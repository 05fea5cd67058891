"""Random streams, backend settings, validation and atomic files. Nothing here is public."""
