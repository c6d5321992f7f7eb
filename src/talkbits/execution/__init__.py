"""The cache, and running per-recording work here or on a cluster."""
