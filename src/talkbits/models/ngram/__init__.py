"""Interpolated modified Kneser-Ney n-grams (Chen and Goodman 1998)."""
