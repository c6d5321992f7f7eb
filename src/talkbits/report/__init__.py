"""Plots and pages. Computes no result."""
