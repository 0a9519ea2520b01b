"""Looking at a rig without driving it."""
