// HC-SR04 sonars, fired in groups and timed by a pin-change interrupt. Provides rd_port_range.
#pragma once

void sonars_begin();
