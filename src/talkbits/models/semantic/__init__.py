"""Semantic surprisal: an n-gram reweighted by the sentence so far (Sayeed, Fischer and Demberg 2015)."""
