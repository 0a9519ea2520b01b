"""Where scans come from, and where commands go."""
