"""The world from above. The camera, the rays and the vehicles also serve the radar, so they know no simulator."""
