// The little that differs between chips. Each chip_*.cpp supplies it for one, and is empty for the others.
#pragma once

#include <Arduino.h>

#include "rd_config.h"

#define RD_UNO 1
#define RD_MEGA 2
#define RD_UNO_R4 3
#define RD_ESP32 4
#define RD_PICO 5

#if RD_BOARD == RD_UNO && !defined(__AVR_ATmega328P__)
#error "This sketch is for an Uno or a Nano. Choose that board, or write it again with `raydrive firmware --board`."
#elif RD_BOARD == RD_MEGA && !defined(__AVR_ATmega2560__)
#error "This sketch is for a Mega 2560. Choose that board, or write it again with `raydrive firmware --board`."
#elif RD_BOARD == RD_UNO_R4 && !defined(ARDUINO_MINIMA) && !defined(ARDUINO_UNOWIFIR4)
#error "This sketch is for an Uno R4. Choose that board, or write it again with `raydrive firmware --board`."
#elif RD_BOARD == RD_ESP32 && !(defined(CONFIG_IDF_TARGET_ESP32) && ESP_ARDUINO_VERSION_MAJOR >= 3)
#error "This sketch is for an ESP32 Dev Module, on version 3 or later of Espressif's core. Choose that board."
#elif RD_BOARD == RD_PICO && (defined(ARDUINO_ARCH_MBED) || !defined(ARDUINO_RASPBERRY_PI_PICO))
#error "This sketch is for a Raspberry Pi Pico, on Earle Philhower's core. Choose that board."
#endif

#define RD_AVR (RD_BOARD == RD_UNO || RD_BOARD == RD_MEGA)

const uint16_t CHIP_WATCHDOG_MS = 120;  // Should the loop hang, the chip resets, and that stops the motors.
const uint8_t BUS_TIMEOUT_MS = 2;       // For any one transfer on the I2C bus.

void chip_begin();
void chip_start_watchdog();
void chip_feed_watchdog();

// Waits for a millisecond at most.
void chip_rest();

// How many bytes Serial will take with no wait to speak of.
uint16_t chip_room();

// From now on, each edge on the pin calls on_edge.
void chip_watch(uint8_t pin);

// Starts Wire, with its timeout.
void chip_begin_bus();

// A servo's pulses, 50 a second, from a timer.
void chip_begin_pulses(uint8_t pin);
void chip_pulse(uint8_t pin, uint16_t width_us);

// The sketch supplies these. on_tick is for every millisecond, and both run with interrupts off.
void on_edge();
void on_tick();

// An input that is quick enough to read in an interrupt.
#if RD_AVR
struct Input {
    volatile uint8_t *port;
    uint8_t mask;

    void open(uint8_t pin) {
        port = portInputRegister(digitalPinToPort(pin));
        mask = digitalPinToBitMask(pin);
    }
    bool high() const { return *port & mask; }
};
#else
struct Input {
    uint8_t number;

    void open(uint8_t pin) { number = pin; }
    bool high() const { return digitalRead(number) == HIGH; }
};
#endif
