// The Uno, the Nano and the Mega.
#include "chip.h"

#if RD_AVR
#include <avr/sleep.h>
#include <avr/wdt.h>

void chip_begin() {
    MCUSR = 0;
    wdt_disable();  // It outlives a reset, and starting up can take longer than it allows.
    set_sleep_mode(SLEEP_MODE_IDLE);
}

void chip_start_watchdog() {
    wdt_enable(WDTO_120MS);
    // A decision takes long enough here to upset the sonars' turns, so ticks come from the timer that counts millis.
    TIMSK0 |= bit(OCIE0A);
}

void chip_feed_watchdog() { wdt_reset(); }

void chip_rest() { sleep_mode(); }

uint16_t chip_room() { return Serial.availableForWrite(); }

void chip_watch(uint8_t pin) {
#if RD_BOARD == RD_MEGA
    if (!digitalPinToPCICR(pin)) return attachInterrupt(digitalPinToInterrupt(pin), on_edge, CHANGE);
#endif
    const int number = pin;
    *digitalPinToPCMSK(number) |= bit(digitalPinToPCMSKbit(number));
    *digitalPinToPCICR(number) |= bit(digitalPinToPCICRbit(number));
}

#ifdef RD_SENSORS
ISR(TIMER0_COMPA_vect) { on_tick(); }
ISR(PCINT0_vect) { on_edge(); }
ISR(PCINT1_vect, ISR_ALIASOF(PCINT0_vect));
ISR(PCINT2_vect, ISR_ALIASOF(PCINT0_vect));
#endif

#ifdef RD_XSHUT_PINS
#include <Wire.h>

void chip_begin_bus() {
    Wire.begin();
    Wire.setWireTimeout(1000UL * BUS_TIMEOUT_MS, true);
}
#endif

const uint8_t TICKS_PER_US = F_CPU / 8000000;

void chip_begin_pulses(uint8_t pin) {
    // Timer 1, in fast PWM up to ICR1, at an eighth of the clock.
    TCCR1A = (TCCR1A & ~bit(WGM10)) | bit(WGM11) | bit(digitalPinToTimer(pin) == TIMER1A ? COM1A1 : COM1B1);
    TCCR1B = bit(WGM13) | bit(WGM12) | bit(CS11);
    ICR1 = 20000U * TICKS_PER_US - 1;
    pinMode(pin, OUTPUT);
}

void chip_pulse(uint8_t pin, uint16_t width_us) {
    (digitalPinToTimer(pin) == TIMER1A ? OCR1A : OCR1B) = width_us * TICKS_PER_US - 1;
}
#endif
