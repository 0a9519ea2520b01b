"""Serial ports: finding them, moving bytes with deadlines, and saying why they fail."""
