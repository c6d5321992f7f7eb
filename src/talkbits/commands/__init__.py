"""Whole jobs: read a corpus, run the studies, write the folder of results."""
