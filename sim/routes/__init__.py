"""Shortest ways on a grid: the true ones that a simulator scores by, and those that a robot plans from its scans."""
