// The Raspberry Pi Pico, on Earle Philhower's core.
#include "chip.h"

#if RD_BOARD == RD_PICO
#include <hardware/pwm.h>

void chip_begin() {}

void chip_start_watchdog() { rp2040.wdt_begin(CHIP_WATCHDOG_MS); }

void chip_feed_watchdog() { rp2040.wdt_reset(); }

void chip_rest() { delayMicroseconds(200); }

uint16_t chip_room() { return Serial.availableForWrite(); }

void chip_watch(uint8_t pin) { attachInterrupt(digitalPinToInterrupt(pin), on_edge, CHANGE); }

#ifdef RD_XSHUT_PINS
#include <Wire.h>

void chip_begin_bus() {
    Wire.begin();
    Wire.setTimeout(BUS_TIMEOUT_MS, true);
}
#endif

void chip_begin_pulses(uint8_t pin) {
    const unsigned slice = pwm_gpio_to_slice_num(pin);
    pwm_set_clkdiv(slice, rp2040.f_cpu() / 1e6f);  // It counts microseconds.
    pwm_set_wrap(slice, 20000 - 1);
    pwm_set_enabled(slice, true);
    gpio_set_function(pin, GPIO_FUNC_PWM);
}

void chip_pulse(uint8_t pin, uint16_t width_us) { pwm_set_gpio_level(pin, width_us); }
#endif
