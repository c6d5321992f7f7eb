"""The word table, and audio frames, to further columns."""
