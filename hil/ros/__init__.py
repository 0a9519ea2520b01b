"""Robots that speak ROS, live over DDS or from a bag. Only `settings` and `finding` import without the extra `ros`."""
