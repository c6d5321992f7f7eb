"""Samples to frames: decoding, energy and pitch. Knows no word."""
