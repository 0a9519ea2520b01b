"""Bytes in, scans out. Nothing here touches a port or a clock."""
