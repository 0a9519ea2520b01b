// The original ESP32, on version 3 of Espressif's core.
#include "chip.h"

#if RD_BOARD == RD_ESP32
#include <esp_task_wdt.h>

const uint8_t PULSE_BITS = 16;

void chip_begin() {}

void chip_start_watchdog() {
    esp_task_wdt_config_t config = {};
    config.timeout_ms = CHIP_WATCHDOG_MS;
    config.trigger_panic = true;
    if (esp_task_wdt_reconfigure(&config) != ESP_OK) esp_task_wdt_init(&config);
    esp_task_wdt_add(nullptr);
}

void chip_feed_watchdog() { esp_task_wdt_reset(); }

void chip_rest() { delay(1); }

uint16_t chip_room() { return Serial.availableForWrite(); }

void chip_watch(uint8_t pin) { attachInterrupt(digitalPinToInterrupt(pin), on_edge, CHANGE); }

#ifdef RD_XSHUT_PINS
#include <Wire.h>

void chip_begin_bus() {
    Wire.begin();
    Wire.setTimeOut(BUS_TIMEOUT_MS);
}
#endif

void chip_begin_pulses(uint8_t pin) { ledcAttach(pin, 50, PULSE_BITS); }

void chip_pulse(uint8_t pin, uint16_t width_us) { ledcWrite(pin, ((uint32_t)width_us << PULSE_BITS) / 20000); }
#endif
