"""An incremental top-down parser, after Roark (2001) and Roark et al. (2009)."""
