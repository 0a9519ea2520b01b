// HC-SR04 sonars, fired in groups. Edges and ticks do all the timing, so a busy loop cannot disturb it.
#include "drivers.h"

#if RD_SENSORS == RD_HC_SR04
namespace {

const uint8_t TRIGGER_PINS[RD_GROUPS] = RD_TRIGGER_PINS;
const uint8_t ECHO_PINS[RD_CHANNELS] = RD_ECHO_PINS;
const uint8_t ORDER[RD_CHANNELS] = RD_SENSOR_ORDER;
#ifdef RD_SELECT_PINS
const uint8_t SELECT_PINS[] = RD_SELECT_PINS;
#endif

const uint8_t GROUP_SIZE = (RD_CHANNELS + RD_GROUPS - 1) / RD_GROUPS;
const uint32_t MM_PER_65536_US = RD_SOUND_M_S * 65536UL / 2000;  // There and back.
const uint16_t MAX_ECHO_US = RD_MAX_RANGE_MM * 2000UL / RD_SOUND_M_S;
const uint16_t MAX_START_US = 6000;  // A module raises its echo pin once its burst is out.
const uint16_t TRIGGER_US = 16;      // 10 is enough, but an AVR's clock goes in steps of 4.
static_assert(MAX_START_US + MAX_ECHO_US + 3000UL < RD_GROUP_MS * 1000UL, "RD_GROUP_MS is too short for the range");

enum Phase : uint8_t { DONE, FIRED, LISTENING };

struct Echo {
    Input line;
    Phase phase;
    uint8_t sonar;
    uint16_t start_us;  // Of this phase.
};

Echo echoes[GROUP_SIZE];
uint8_t group = RD_GROUPS - 1;
uint16_t fired_ms;

// For each sonar, the length of an echo that has yet to be collected, RD_CLEAR or RD_UNKNOWN. 0 is none.
volatile uint16_t heard_us[RD_CHANNELS];
volatile bool has_news;

void settle(Echo &echo, uint16_t result) {
    heard_us[echo.sonar] = result;
    has_news = true;
    echo.phase = DONE;
}

void fire_next_group() {
    group = (group + 1) % RD_GROUPS;
#ifdef RD_SELECT_PINS
    for (uint8_t k = 0; k < sizeof SELECT_PINS; k++) digitalWrite(SELECT_PINS[k], group >> k & 1 ? HIGH : LOW);
#endif
    digitalWrite(TRIGGER_PINS[group], HIGH);
    const uint16_t now_us = micros();
    uint8_t sonar = group;
    for (Echo &echo : echoes) {
        echo.phase = DONE;
        if (sonar >= RD_CHANNELS) continue;
        echo.line.open(ECHO_PINS[sonar]);
        echo.sonar = sonar;
        echo.start_us = now_us;
        // A line that is high already is busy, locked up or unplugged. It misses its turn, and its reading ages.
        if (!echo.line.high()) echo.phase = FIRED;
        sonar += RD_GROUPS;
    }
    while ((uint16_t)(micros() - now_us) < TRIGGER_US) continue;  // A Pico's delays need interrupts.
    digitalWrite(TRIGGER_PINS[group], LOW);
}

}  // namespace

void sensors_begin() {
    for (uint8_t pin : TRIGGER_PINS) pinMode(pin, OUTPUT);
#ifdef RD_SELECT_PINS
    for (uint8_t pin : SELECT_PINS) pinMode(pin, OUTPUT);
#endif
    for (uint8_t sonar = 0; sonar < RD_CHANNELS; sonar++) {
        if (sonar && ECHO_PINS[sonar] == ECHO_PINS[sonar - 1]) continue;  // They share a multiplexer.
        pinMode(ECHO_PINS[sonar], INPUT_PULLUP);                          // A loose wire is then a fault, not noise.
        chip_watch(ECHO_PINS[sonar]);
    }
    fired_ms = millis() - RD_GROUP_MS;
}

void sensors_edge() {
    const uint16_t now_us = micros();
    for (Echo &echo : echoes) {
        if (echo.phase == FIRED && echo.line.high()) {
            echo.start_us = now_us;
            echo.phase = LISTENING;
        } else if (echo.phase == LISTENING && !echo.line.high()) {
            const uint16_t length_us = now_us - echo.start_us;
            settle(echo, length_us > MAX_ECHO_US ? RD_CLEAR : length_us | 1);
        }
    }
}

void sensors_tick() {
    const uint16_t now_us = micros();
    for (Echo &echo : echoes) {
        if (echo.phase == DONE) continue;
        // An edge may have come since interrupts went off, so only a line that is as it was has timed out.
        const bool listening = echo.phase == LISTENING;
        if ((uint16_t)(now_us - echo.start_us) > (listening ? MAX_ECHO_US : MAX_START_US)) {
            if (echo.line.high() == listening) settle(echo, listening ? RD_CLEAR : RD_UNKNOWN);
        }
    }
    const uint16_t waited_ms = millis() - fired_ms;
    if (waited_ms >= RD_GROUP_MS) {
        // Small delays do not add up, and a long one does not cut the next turn short.
        fired_ms += waited_ms > RD_GROUP_MS + 2 ? waited_ms : RD_GROUP_MS;
        fire_next_group();
    }
}

void sensors_mend() {}

bool rd_port_range(rd_reading *reading) {
    if (!has_news) return false;
    has_news = false;
    for (uint8_t channel = 0; channel < RD_CHANNELS; channel++) {
        noInterrupts();
        const uint16_t length_us = heard_us[ORDER[channel]];
        heard_us[ORDER[channel]] = 0;
        interrupts();
        if (!length_us) continue;
        reading->channel = channel;
        reading->range_mm = length_us >= RD_CLEAR ? length_us : (length_us * MM_PER_65536_US + 0x8000) >> 16;
        return has_news = true;
    }
    return false;
}
#endif
