// The parts of the robot. rd_config.h chooses one driver for the sensors and one for the motors, and the rest are empty.
#pragma once

#include "chip.h"
#include "rd_port.h"

#define RD_HC_SR04 1
#define RD_VL53L0X 2
#define RD_VL53L1X 3

#define RD_L298N 1
#define RD_TB6612 2
#define RD_DRV8833 3
#define RD_ESC 4

// sonars.cpp or lasers.cpp, which also supplies rd_port_range.
void sensors_begin();
void sensors_edge();
void sensors_tick();
void sensors_mend();  // Called only while the motors are not armed, so it may wait.

// motors.cpp or car.cpp, which also supplies rd_port_duties.
void motors_begin();
void motors_poll();

// encoders.cpp, which also supplies rd_port_counts.
void encoders_begin();
void encoders_edge();
