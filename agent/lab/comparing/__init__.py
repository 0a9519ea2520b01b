"""Training several configs on the same seeds, and judging them by their passes on unseen episodes."""
