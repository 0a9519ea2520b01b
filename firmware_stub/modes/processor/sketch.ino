// A raydrive processor in the loop: it needs no sensors, and drives only the host's simulated car.
// Upload it, and run `raydrive eval POLICY --port PORT`. The LED lights if the self-check has passed.

#include "chip.h"
#include "rd_processor.h"

static rd_processor processor;
#if RD_AVR
// The IDE does not count the stack. 300 bytes are for Serial and its interrupts.
static_assert(sizeof processor + RDP_STACK_BYTES + 300 <= RAMEND - RAMSTART, "The policy needs more RAM than this");
#endif

uint32_t rd_port_now_us(void) { return micros(); }

int rd_port_read(void) { return Serial.read(); }

uint16_t rd_port_write(const uint8_t *bytes, uint16_t count) { return Serial.write(bytes, count); }

void on_edge() {}

void on_tick() {}

void setup() {
    chip_begin();
    // The board may still be wired to a robot, and an H-bridge whose inputs float can run.
    const uint8_t motor_pins[] = RD_MOTOR_PINS;
    for (uint8_t pin : motor_pins) pinMode(pin, OUTPUT);
    Serial.begin(RD_BAUD);
    rd_processor_init(&processor);
    pinMode(RD_LED_PIN, OUTPUT);
    digitalWrite(RD_LED_PIN, processor.sound ? HIGH : LOW);
}

void loop() {
    if (!rd_processor_poll(&processor)) chip_rest();
}
