"""The simulator behind the wire protocol."""
