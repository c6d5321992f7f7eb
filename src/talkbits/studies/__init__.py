"""The duration study, the anomaly study and the two papers' recipes."""
