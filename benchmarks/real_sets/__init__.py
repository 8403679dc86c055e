"""The measures on each real set, which `accuracy.py` runs."""
