// The Uno R4, Minima or WiFi.
#include "chip.h"

#if RD_BOARD == RD_UNO_R4
#include <WDT.h>
#include <pwm.h>

void chip_begin() {}

void chip_start_watchdog() { WDT.begin(CHIP_WATCHDOG_MS); }

void chip_feed_watchdog() { WDT.refresh(); }

void chip_rest() {}  // Its watchdog does not count while it sleeps.

uint16_t chip_room() {
#ifdef NO_USB
    return 8;  // The WiFi's Serial is a UART with no buffer, which never reports any room. 8 bytes take 0.7 ms.
#else
    return Serial.availableForWrite();
#endif
}

void chip_watch(uint8_t pin) { attachInterrupt(digitalPinToInterrupt(pin), on_edge, CHANGE); }

#ifdef RD_XSHUT_PINS
#include <Wire.h>

void chip_begin_bus() {
    Wire.begin();
    Wire.setWireTimeout(1000UL * BUS_TIMEOUT_MS, true);
}
#endif

#ifdef RD_THROTTLE_PIN
static PwmOut throttle(RD_THROTTLE_PIN), steering(RD_STEERING_PIN);

static PwmOut &output(uint8_t pin) { return pin == RD_THROTTLE_PIN ? throttle : steering; }

void chip_begin_pulses(uint8_t pin) { output(pin).begin(50.0f, 0.0f); }

void chip_pulse(uint8_t pin, uint16_t width_us) { output(pin).pulse_perc(width_us / 200.0f); }
#endif
#endif
