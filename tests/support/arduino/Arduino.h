// A stand-in for Arduino's API, and for the little of each core that the sketch uses. world.cpp is behind it.
// Each core's own names exist only when the build says that it is that core.
#pragma once
#include <stddef.h>
#include <stdint.h>

enum PinStatus { LOW, HIGH, CHANGE };
enum PinMode { INPUT, OUTPUT, INPUT_PULLUP };

uint32_t millis();
uint32_t micros();
void delay(uint32_t ms);
void delayMicroseconds(uint32_t us);
void pinMode(uint8_t pin, PinMode mode);
void digitalWrite(uint8_t pin, PinStatus level);
PinStatus digitalRead(uint8_t pin);
void analogWrite(uint8_t pin, int level);
void attachInterrupt(uint8_t line, void (*handler)(), PinStatus mode);
void noInterrupts();
void interrupts();
inline uint8_t digitalPinToInterrupt(uint8_t pin) { return pin; }

extern struct Line {
    void begin(uint32_t baud);
    int read();
    int availableForWrite();
    size_t write(const uint8_t *bytes, size_t count);
} Serial;

namespace world {
void start_watchdog(uint32_t ms);
void feed_watchdog();
void rest();
struct Pulses {
    double period_us, share;
};
extern Pulses pulses[70];
extern uint8_t inputs[70], watched[70];
} // namespace world

#if defined(ARDUINO_ARCH_AVR)
#define F_CPU 16000000
#define bit(n) (1UL << (n))
#define ISR(vector, ...) void vector() __VA_ARGS__
#define ISR_ALIASOF(vector) \
    {                       \
        vector();           \
    }
enum { WGM10, WGM11, OCIE0A = 1, CS11 = 1, WGM12 = 3, WGM13, COM1B1, COM1A1 = 7, TIMER1A, TIMER1B };
inline uint8_t MCUSR, TIMSK0, TCCR1A, TCCR1B, PCICR;
inline uint16_t ICR1, OCR1A, OCR1B;
inline uint8_t digitalPinToPort(uint8_t pin) { return pin; }
inline uint8_t digitalPinToBitMask(uint8_t) { return 1; }
inline uint8_t *portInputRegister(uint8_t port) { return world::inputs + port; }
inline uint8_t *digitalPinToPCMSK(int pin) { return world::watched + pin; }
inline int digitalPinToPCMSKbit(int) { return 0; }
inline int digitalPinToPCICRbit(int) { return 0; }
#if defined(__AVR_ATmega2560__)
enum { RAMSTART = 0x200, RAMEND = 0x21FF, TIMER1A_PIN = 11 };
inline uint8_t *digitalPinToPCICR(int pin) {
    return pin >= 62 || pin / 2 == 25 || pin / 2 == 26 || pin / 2 == 5 || pin == 12 ? &PCICR : nullptr;
}
#else
enum { RAMSTART = 0x100, RAMEND = 0x8FF, TIMER1A_PIN = 9 };
inline uint8_t *digitalPinToPCICR(int) { return &PCICR; }
#endif
inline int digitalPinToTimer(uint8_t pin) { return pin == TIMER1A_PIN ? TIMER1A : TIMER1B; }

#elif defined(CONFIG_IDF_TARGET_ESP32)
#define ESP_ARDUINO_VERSION_MAJOR 3
inline uint8_t ledc_bits[70];
inline void ledcAttach(uint8_t pin, uint32_t hz, uint8_t bits) {
    world::pulses[pin].period_us = 1e6 / hz, ledc_bits[pin] = bits;
}
inline void ledcWrite(uint8_t pin, uint32_t duty) { world::pulses[pin].share = (double)duty / (1 << ledc_bits[pin]); }

#elif defined(ARDUINO_RASPBERRY_PI_PICO)
inline struct RP2040 {
    void wdt_begin(uint32_t ms) { world::start_watchdog(ms); }
    void wdt_reset() { world::feed_watchdog(); }
    int f_cpu() { return 133000000; }
} rp2040;
#endif
