// VL53L0X or VL53L1X time-of-flight sensors, through Pololu's libraries, ranging continuously on one I2C bus.
#include "drivers.h"

#if RD_SENSORS == RD_VL53L0X
#include <VL53L0X.h>
#elif RD_SENSORS == RD_VL53L1X
#include <VL53L1X.h>
#endif

#ifdef RD_XSHUT_PINS
#include <Wire.h>

namespace {

const uint8_t XSHUT_PINS[RD_CHANNELS] = RD_XSHUT_PINS;
const uint8_t ORDER[RD_CHANNELS] = RD_SENSOR_ORDER;
const uint8_t FIRST_ADDRESS = 0x30;  // Each wakes at 0x29, and is moved from there before the next is woken.
const uint16_t BOOT_MS = 2, START_TIMEOUT_MS = 50, SILENT_MS = 500, RETRY_MS = 1000;
const uint8_t TRIES = 3;

#if RD_SENSORS == RD_VL53L0X
typedef VL53L0X Laser;

void start_ranging(Laser &laser) { laser.startContinuous(); }

// The library's own read waits for a result and drops its status, so this one goes to the registers.
bool measure(Laser &laser, uint16_t &range_mm) {
    const uint8_t pending = laser.readReg(Laser::RESULT_INTERRUPT_STATUS);
    if (laser.last_status || pending == 0xFF || !(pending & 7)) return false;
    uint8_t result[12];
    laser.readMulti(Laser::RESULT_RANGE_STATUS, result, sizeof result);
    range_mm = (uint16_t)result[10] << 8 | result[11];
    if (laser.last_status || range_mm == 0xFFFF) return false;  // A read that fails gives all ones.
    laser.writeReg(Laser::SYSTEM_INTERRUPT_CLEAR, 1);
    enum { NO_SIGNAL = 4, BAD_PHASE = 6, TOO_NEAR = 8, WRAPPED, CLIPPED, VALID };
    const uint8_t status = result[0] >> 3 & 15;
    if (status == TOO_NEAR || status == CLIPPED) {
        range_mm = RD_MIN_RANGE_MM;
    } else if (status == NO_SIGNAL || status == BAD_PHASE || status == WRAPPED) {
        range_mm = RD_CLEAR;
    } else if (status != VALID) {
        range_mm = RD_UNKNOWN;
    }
    return true;
}
#else
typedef VL53L1X Laser;

void start_ranging(Laser &laser) {
    laser.setDistanceMode(RD_MAX_RANGE_MM <= 1300 ? Laser::Short : Laser::Long);  // Short bears daylight better.
    laser.setMeasurementTimingBudget(1000UL * RD_REFRESH_MS);
    laser.startContinuous(RD_REFRESH_MS);
}

bool measure(Laser &laser, uint16_t &range_mm) {
    if (!laser.dataReady() || laser.last_status) return false;
    range_mm = laser.read(false);
    if (laser.last_status) return false;
    switch (laser.ranging_data.range_status) {
        case Laser::RangeValid:
        case Laser::RangeValidMinRangeClipped:
        case Laser::RangeValidNoWrapCheckFail:
        case Laser::SigmaFail:  // Something is there, though its distance is rough.
            break;
        case Laser::SignalFail:
        case Laser::OutOfBoundsFail:
        case Laser::WrapTargetFail:
            range_mm = RD_CLEAR;
            break;
        default:
            range_mm = RD_UNKNOWN;
    }
    return true;
}
#endif

struct Sensor {
    Laser laser;
    uint16_t heard_ms;
    uint8_t tries_left;
    bool awake;
};

Sensor sensors[RD_CHANNELS];

// A sensor that is shut down lets go of the bus, and cannot answer at another's address.
void shut_down(uint8_t k) {
    pinMode(XSHUT_PINS[k], OUTPUT);
    digitalWrite(XSHUT_PINS[k], LOW);
    sensors[k].awake = false;
}

void wake(uint8_t k) {
    Sensor &sensor = sensors[k];
    pinMode(XSHUT_PINS[k], INPUT);  // XSHUT does not take 5 V, so the module's own resistor pulls it up.
    delay(BOOT_MS);
    sensor.laser = Laser();
    sensor.laser.setTimeout(START_TIMEOUT_MS);
    if (sensor.laser.init()) {
        sensor.laser.setAddress(FIRST_ADDRESS + k);
        start_ranging(sensor.laser);
        sensor.awake = true;
    } else {
        shut_down(k);
    }
    sensor.heard_ms = millis();
}

uint16_t silent_ms(const Sensor &sensor) { return (uint16_t)millis() - sensor.heard_ms; }

}  // namespace

void sensors_begin() {
    for (uint8_t k = 0; k < RD_CHANNELS; k++) shut_down(k);
    delay(BOOT_MS);
    chip_begin_bus();
    Wire.setClock(400000);
    for (uint8_t k = 0; k < RD_CHANNELS; k++) wake(k);
}

void sensors_edge() {}

void sensors_tick() {}

// Starts one sensor again that used to work, as after a loose wire or a dip in its supply.
void sensors_mend() {
    for (uint8_t k = 0; k < RD_CHANNELS; k++) {
        Sensor &sensor = sensors[k];
        if (sensor.awake || !sensor.tries_left || silent_ms(sensor) < RETRY_MS) continue;
        sensor.tries_left--;
        chip_feed_watchdog();
        return wake(k);
    }
}

// One sensor is asked in each poll, and a failed transfer ends its turn. RD_STALL_MS allows for the longest turn.
bool rd_port_range(rd_reading *reading) {
    static uint8_t channel;
    static bool has_had_turn;
    if (has_had_turn) return has_had_turn = false;
    channel = (channel + 1) % RD_CHANNELS;
    Sensor &sensor = sensors[ORDER[channel]];
    if (!sensor.awake) return false;
    if (!measure(sensor.laser, reading->range_mm)) {
        if (silent_ms(sensor) > SILENT_MS) shut_down(ORDER[channel]);
        return false;
    }
    sensor.heard_ms = millis();
    sensor.tries_left = TRIES;
    reading->channel = channel;
    return has_had_turn = true;
}
#endif
