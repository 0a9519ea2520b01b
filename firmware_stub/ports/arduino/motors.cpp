// Two motors behind an H-bridge. With no duty, each coasts.
#include "drivers.h"

#if RD_MOTORS != RD_ESC
namespace {

const uint8_t PINS[2][RD_MOTORS == RD_DRV8833 ? 2 : 3] = {RD_LEFT_MOTOR_PINS, RD_RIGHT_MOTOR_PINS};

void spin(const uint8_t *pins, int16_t duty) {
    const int level = ((int32_t)(duty < 0 ? -duty : duty) * 255 + RD_FULL_DUTY / 2) / RD_FULL_DUTY;
#if RD_MOTORS == RD_DRV8833
    // Between pulses both inputs are high. The motor then brakes, and its speed stays in proportion to the duty.
    analogWrite(pins[0], duty > 0 ? 255 : duty < 0 ? 255 - level : 0);
    analogWrite(pins[1], duty < 0 ? 255 : duty > 0 ? 255 - level : 0);
#else
    digitalWrite(pins[1], duty > 0 ? HIGH : LOW);
    digitalWrite(pins[2], duty < 0 ? HIGH : LOW);
    analogWrite(pins[0], level);
#endif
}

}  // namespace

void motors_begin() {
    for (const auto &motor : PINS) {
        for (uint8_t pin : motor) pinMode(pin, OUTPUT);
    }
    rd_port_duties(0, 0);
#ifdef RD_STANDBY_PIN
    pinMode(RD_STANDBY_PIN, OUTPUT);
    digitalWrite(RD_STANDBY_PIN, HIGH);
#endif
}

void motors_poll() {}

void rd_port_duties(int16_t left, int16_t right) {
    spin(PINS[0], left);
    spin(PINS[1], right);
}
#endif
