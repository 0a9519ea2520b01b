"""The `raydrive` command."""
