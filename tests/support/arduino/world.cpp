// The chip behind the stand-in: its clock, pins, serial line, I2C bus and watchdog. standin.py loads this.
#include <Arduino.h>

#include "laser.h"

extern "C" {
#include "../parts.h"
}

void setup();
void loop();
void TIMER0_COMPA_vect();
void PCINT0_vect();

Line Serial;
TwoWire Wire;

namespace world {

const double BYTE_US = 1e7 / 115200, LOOP_US = 250;
const int BUFFER_BYTES = 64;

parts wired;
double now, ticked, fed, watchdog_us, line_free;
bool booted, hung, was_reset, masked, pending[70];
Pulses pulses[70];
uint8_t inputs[70], watched[70], outputs[70];
PinMode modes[70];
void (*handlers[70])();
uint8_t to_board[65536], from_board[65536];
uint16_t queued, delivered;
int received;
Laser lasers[16];
int laser_count, jammer = -1, jam_after;

void interrupt(void (*handler)()) {
    masked = true;
    handler();
    masked = false;
}

void serve_interrupts() {
    for (int pin = 0; pin < 70 && !masked; pin++) {
        if (!pending[pin]) continue;
        pending[pin] = false;
#if defined(ARDUINO_ARCH_AVR)
        if (watched[pin]) interrupt(PCINT0_vect);
#endif
        if (handlers[pin]) interrupt(handlers[pin]);
    }
#if defined(ARDUINO_ARCH_AVR)
    if (masked || now - ticked < 1024) return;
    ticked = now;
    if (TIMSK0 & bit(OCIE0A)) interrupt(TIMER0_COMPA_vect);
#endif
}

void pass(double us) {
    for (const double end = now + us; now < end;) {
        const double event = next_event(&wired), next = now + 512 < end ? now + 512 : end;
        now = event < now ? now : event < next ? event : next;
        run_events(&wired, now);
        serve_interrupts();
        if (watchdog_us && now - fed > watchdog_us) was_reset = true;
    }
}

void start_watchdog(uint32_t ms) { watchdog_us = 1000.0 * ms, fed = now; }
void feed_watchdog() { fed = now; }
void rest() { pass(750); }

bool awake(const Laser &laser) { return laser.plugged && modes[laser.xshut] != OUTPUT; }

Laser *transfer(uint8_t address, int bytes) {
    if (jammer >= 0 && jam_after-- <= 0) return pass(Wire.timeout_us), nullptr;
    pass(9e6 * (bytes + 1) / Wire.hz);
    Laser *found = nullptr;
    for (Laser *laser = lasers; laser < lasers + laser_count; laser++) {
        if (!awake(*laser) || laser->address != address) continue;
        if (found) return nullptr; // Two at once are garbage.
        found = laser;
    }
    return found;
}

void power_down(Laser &laser) {
    laser.address = 0x29, laser.ranging = false;
    if (&laser - lasers == jammer) jammer = -1;
}

} // namespace world

using namespace world;

uint32_t millis() { return (uint64_t)(now / 1000); }
uint32_t micros() { return now += 1, (uint64_t)now; }
void delay(uint32_t ms) { pass(1000.0 * ms); }
void delayMicroseconds(uint32_t us) { pass(us); }
void noInterrupts() { masked = true; }
void interrupts() { masked = false; }
PinStatus digitalRead(uint8_t pin) { return PinStatus(inputs[pin]); }
void attachInterrupt(uint8_t line, void (*handler)(), PinStatus) { handlers[line] = handler; }
void analogWrite(uint8_t pin, int level) { modes[pin] = OUTPUT, outputs[pin] = level; }

void pinMode(uint8_t pin, PinMode mode) {
    modes[pin] = mode;
    for (int k = 0; k < laser_count; k++) {
        if (!awake(lasers[k])) power_down(lasers[k]);
    }
}

void digitalWrite(uint8_t pin, PinStatus level) {
    outputs[pin] = 255 * level;
    if (modes[pin] == OUTPUT) on_output(&wired, pin, level);
}

void Line::begin(uint32_t) {}
int Line::read() { return delivered == queued ? -1 : to_board[delivered++]; }

int Line::availableForWrite() {
#if defined(NO_USB)
    return 0;
#endif
    return BUFFER_BYTES - (line_free > now ? (int)((line_free - now) / BYTE_US) + 1 : 0);
}

size_t Line::write(const uint8_t *bytes, size_t count) {
    line_free = (line_free > now ? line_free : now) + count * BYTE_US;
    if (availableForWrite() <= 0) pass(line_free - now - (availableForWrite() < 0) * BUFFER_BYTES * BYTE_US);
    for (size_t k = 0; k < count; k++) from_board[received++] = bytes[k];
    return count;
}

extern "C" {

static void drive_pin(parts *, int pin, int level) { pending[pin] |= inputs[pin] != level, inputs[pin] = level; }
static double time_of(parts *) { return now; }
static void reschedule(parts *) {}

parts *open_board(double start_us) { return now = start_us, &wired; }
const uint8_t *output(parts *) { return from_board; }
void hang(parts *) { hung = true; }
int has_reset() { return was_reset; }
int level_of(int pin) { return !was_reset && modes[pin] == OUTPUT ? outputs[pin] : 0; }

double pulse_us(int pin) {
#if defined(ARDUINO_ARCH_AVR)
    const bool first = digitalPinToTimer(pin) == TIMER1A;
    if (TCCR1A & bit(first ? COM1A1 : COM1B1))
        pulses[pin] = {(ICR1 + 1) / 2.0, ((first ? OCR1A : OCR1B) + 1.0) / (ICR1 + 1)};
#endif
    const Pulses &pulse = pulses[pin];
    return !was_reset && pulse.period_us > 19900 && pulse.period_us < 20100 ? pulse.period_us * pulse.share : 0;
}

void wire_laser(int xshut) { lasers[laser_count++] = {xshut, 0, 0, true, false, 0x29, 0}; }
void set_laser(int k, int range_mm, int status) { lasers[k].range_mm = range_mm, lasers[k].status = status; }
void plug_laser(int k, int plugged) { lasers[k].plugged = plugged, power_down(lasers[k]); }

// After so many more transfers, sensor k holds the bus until it is shut down. A k that is no sensor's never lets go.
void jam_bus(int k, int transfers) { jammer = k, jam_after = transfers; }

void send_bytes(parts *, const uint8_t *bytes, int count) {
    while (count--) to_board[queued++] = *bytes++;
}

int run_until(parts *, double us) {
    received = 0;
    if (!booted) booted = true, setup();
    while (now < us) {
        if (!hung && !was_reset) loop();
        pass(LOOP_US);
    }
    return received;
}
}
