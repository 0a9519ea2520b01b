// Each core has its own way to set a timeout, and without one a frozen bus holds a transfer up.
#pragma once
#include <Arduino.h>

extern struct TwoWire {
    uint32_t timeout_us = 1000000, hz;

    void begin() { hz = 100000; }
    void setClock(uint32_t rate) { hz = rate; }
#if defined(CONFIG_IDF_TARGET_ESP32)
    void setTimeOut(uint16_t ms) { timeout_us = 1000 * ms; }
#elif defined(ARDUINO_RASPBERRY_PI_PICO)
    void setTimeout(uint32_t ms, bool) { timeout_us = 1000 * ms; }
#else
    void setWireTimeout(uint32_t us, bool) { timeout_us = us; }
#endif
} Wire;
