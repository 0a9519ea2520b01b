#include "motors.h"

#include <Arduino.h>

#include "rd_config.h"
#include "rd_port.h"

namespace {

struct Motor {
    uint8_t pwm, forward, back;
};

const Motor LEFT = RD_LEFT_MOTOR_PINS;
const Motor RIGHT = RD_RIGHT_MOTOR_PINS;

void begin(Motor motor) {
    pinMode(motor.pwm, OUTPUT);
    pinMode(motor.forward, OUTPUT);
    pinMode(motor.back, OUTPUT);
}

void spin(Motor motor, int32_t speed_mm_s, int32_t full_mm_s) {
    const int duty = RD_START_DUTY + (labs(speed_mm_s) * (255 - RD_START_DUTY) + full_mm_s / 2) / full_mm_s;
    digitalWrite(motor.forward, speed_mm_s > 0);
    digitalWrite(motor.back, speed_mm_s < 0);
    analogWrite(motor.pwm, speed_mm_s ? duty : 0);
}

}  // namespace

void motors_begin() {
    begin(LEFT);
    begin(RIGHT);
}

void rd_port_motors(rd_velocity velocity) {
    const int32_t swing_mm_s = (int32_t)velocity.turn_mrad_s * RD_TRACK_MM / 2000;
    // If the outer wheel cannot go fast enough, both slow down, and the curve keeps its shape.
    const int32_t full_mm_s = max(labs(velocity.forward_mm_s) + labs(swing_mm_s), RD_FULL_SPEED_MM_S);
    spin(LEFT, velocity.forward_mm_s + swing_mm_s, full_mm_s);
    spin(RIGHT, velocity.forward_mm_s - swing_mm_s, full_mm_s);
}
