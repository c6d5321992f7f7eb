"""Word surprisal from causal transformers."""
