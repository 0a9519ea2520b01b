// Two motors behind an H-bridge such as the L298N or TB6612. Provides rd_port_motors.
#pragma once

void motors_begin();
