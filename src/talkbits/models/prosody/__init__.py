"""Predicting a word from the prosody before it (Ward, Vega and Novick)."""
