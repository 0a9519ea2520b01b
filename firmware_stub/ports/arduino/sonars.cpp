#include "sonars.h"

#include <Arduino.h>
#include <util/atomic.h>

#include "rd_config.h"
#include "rd_port.h"

namespace {

const uint8_t TRIGGER_PINS[] = RD_TRIGGER_PINS;
const uint8_t ECHO_PINS[] = RD_ECHO_PINS;
#ifdef RD_SELECT_PINS
const uint8_t SELECT_PINS[] = RD_SELECT_PINS;
#endif
static_assert(sizeof TRIGGER_PINS == RD_GROUPS, "RD_TRIGGER_PINS needs a pin for each group");
static_assert(sizeof ECHO_PINS == RD_CHANNELS, "RD_ECHO_PINS needs a pin for each channel");

const uint8_t GROUP_SIZE = (RD_CHANNELS + RD_GROUPS - 1) / RD_GROUPS;
const uint32_t MM_PER_65536_US = RD_SOUND_M_S * 65536UL / 2000;  // There and back.
const uint32_t MAX_ECHO_US = RD_MAX_RANGE_MM * 2000UL / RD_SOUND_M_S;
const uint32_t MAX_START_US = 6000;  // A module raises its echo pin once its burst is out.
static_assert(MAX_START_US + MAX_ECHO_US + 2000 < RD_GROUP_MS * 1000UL, "RD_GROUP_MS is too short for the range");

enum Phase : uint8_t { DONE, FIRED, LISTENING, HEARD };

struct Echo {
    volatile uint8_t *port;
    uint8_t mask;
    Phase phase;
    uint32_t start_us;  // Of this phase.
    uint32_t length_us;
};

volatile Echo echoes[GROUP_SIZE];
uint8_t group = RD_GROUPS - 1;
uint32_t fired_ms;

uint8_t channel_of(uint8_t member) { return member * RD_GROUPS + group; }

void fire_next_group() {
    for (volatile Echo &echo : echoes) echo.phase = DONE;
    group = (group + 1) % RD_GROUPS;
#ifdef RD_SELECT_PINS
    for (uint8_t bit = 0; bit < sizeof SELECT_PINS; bit++) digitalWrite(SELECT_PINS[bit], group >> bit & 1);
#endif
    digitalWrite(TRIGGER_PINS[group], HIGH);
    delayMicroseconds(12);
    for (uint8_t member = 0; member < GROUP_SIZE && channel_of(member) < RD_CHANNELS; member++) {
        volatile Echo &echo = echoes[member];
        const uint8_t pin = ECHO_PINS[channel_of(member)];
        echo.port = portInputRegister(digitalPinToPort(pin));
        echo.mask = digitalPinToBitMask(pin);
        echo.start_us = micros();
        // A line that is high already is busy, locked up or unplugged. It misses its turn, and its reading ages.
        if (!(*echo.port & echo.mask)) echo.phase = FIRED;
    }
    digitalWrite(TRIGGER_PINS[group], LOW);
}

// Whether this echo's result has just become known.
bool settle(volatile Echo &echo, uint16_t &range_mm) {
    Phase phase;
    uint32_t waited_us;
    if (echo.phase == DONE) return false;
    ATOMIC_BLOCK(ATOMIC_RESTORESTATE) {
        phase = echo.phase;
        waited_us = micros() - echo.start_us;
    }
    if (phase == HEARD) {
        range_mm = echo.length_us > MAX_ECHO_US ? RD_CLEAR : (echo.length_us * MM_PER_65536_US + 0x8000) >> 16;
    } else if (phase == LISTENING && waited_us > MAX_ECHO_US) {
        range_mm = RD_CLEAR;
    } else if (phase == FIRED && waited_us > MAX_START_US) {
        range_mm = RD_UNKNOWN;
    } else {
        return false;
    }
    echo.phase = DONE;
    return true;
}

}  // namespace

ISR(PCINT0_vect) {
    const uint32_t now_us = micros();
    for (volatile Echo &echo : echoes) {
        if (echo.phase == FIRED && (*echo.port & echo.mask)) {
            echo.start_us = now_us;
            echo.phase = LISTENING;
        } else if (echo.phase == LISTENING && !(*echo.port & echo.mask)) {
            echo.length_us = now_us - echo.start_us;
            echo.phase = HEARD;
        }
    }
}
ISR(PCINT1_vect, ISR_ALIASOF(PCINT0_vect));
ISR(PCINT2_vect, ISR_ALIASOF(PCINT0_vect));

void sonars_begin() {
    for (uint8_t pin : TRIGGER_PINS) pinMode(pin, OUTPUT);
#ifdef RD_SELECT_PINS
    for (uint8_t pin : SELECT_PINS) pinMode(pin, OUTPUT);
#endif
    for (int pin : ECHO_PINS) {
        pinMode(pin, INPUT_PULLUP);  // So that a loose wire reads as a fault, not as noise.
        *digitalPinToPCMSK(pin) |= bit(digitalPinToPCMSKbit(pin));
        *digitalPinToPCICR(pin) |= bit(digitalPinToPCICRbit(pin));
    }
    fired_ms = millis() - RD_GROUP_MS;
}

bool rd_port_range(rd_reading *reading) {
    for (uint8_t member = 0; member < GROUP_SIZE; member++) {
        reading->channel = channel_of(member);
        if (settle(echoes[member], reading->range_mm)) return true;
    }
    const uint32_t now_ms = millis();
    if (now_ms - fired_ms >= RD_GROUP_MS) {
        // Small delays do not add up, and a long one does not cut the next turn short.
        fired_ms = now_ms - fired_ms > RD_GROUP_MS + 2 ? now_ms : fired_ms + RD_GROUP_MS;
        fire_next_group();
    }
    return false;
}
