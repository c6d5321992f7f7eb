"""Mixed models, smooths and comparisons. Knows no linguistics."""
