"""Files to word tables and back, a module per format. Knows no model."""
