// A steering servo, and a motor behind an ESC. Both take a pulse of 1 to 2 ms, 50 times a second.
#include "drivers.h"

#if RD_MOTORS == RD_ESC
namespace {

const int16_t NEUTRAL_US = 1500, FULL_US = 500;
const uint16_t TAP_MS = 100;

int16_t throttle;
bool went_forward;
uint32_t reversed_ms;

// Most ESCs take a reverse pulse after a forward one as the brake, and reverse only after a spell at neutral.
int16_t throttle_now() {
    if (throttle > 0) went_forward = true;
    if (throttle >= 0 || !went_forward) return throttle;
    const uint32_t waited_ms = millis() - reversed_ms;
    if (waited_ms >= 2 * TAP_MS) went_forward = false;
    return waited_ms < TAP_MS ? throttle : 0;
}

}  // namespace

void motors_begin() {
    chip_begin_pulses(RD_THROTTLE_PIN);
    chip_begin_pulses(RD_STEERING_PIN);
    rd_port_duties(0, 0);
}

void motors_poll() { chip_pulse(RD_THROTTLE_PIN, NEUTRAL_US + (int32_t)throttle_now() * FULL_US / RD_FULL_DUTY); }

void rd_port_duties(int16_t duty, int16_t steering) {
    if (duty < 0 && throttle >= 0) reversed_ms = millis();
    throttle = duty;
    motors_poll();
    chip_pulse(RD_STEERING_PIN, RD_STEER_CENTRE_US + (int32_t)steering * RD_STEER_LOCK_US / RD_FULL_DUTY);
}
#endif
