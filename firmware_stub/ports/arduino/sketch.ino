// A raydrive board: a ring of HC-SR04 sonars and two motors. Pins and layout are in rd_config.h.

#include <avr/sleep.h>
#include <avr/wdt.h>

#include "motors.h"
#include "rd_board.h"
#include "sonars.h"

static rd_board board;

uint32_t rd_port_now_ms(void) { return millis(); }

int rd_port_read(void) { return Serial.read(); }

uint16_t rd_port_write(const uint8_t *bytes, uint16_t count) {
    const uint16_t room = Serial.availableForWrite();
    return Serial.write(bytes, count < room ? count : room);
}

#if RD_MODE == RD_STANDALONE
// The IDE does not count the stack. 400 bytes are for Serial, the sonars and their interrupts.
static_assert(sizeof board + RDP_STACK_BYTES + 400 <= RAMEND - RAMSTART, "The policy needs more RAM than this");

bool rd_port_button(void) { return digitalRead(RD_BUTTON_PIN) == LOW; }
#endif

void setup() {
    MCUSR = 0;
    wdt_disable();  // It outlives a reset, and a policy's self-check can take longer than it allows.
    motors_begin();
    sonars_begin();
    Serial.begin(RD_BAUD);
    pinMode(LED_BUILTIN, OUTPUT);
    set_sleep_mode(SLEEP_MODE_IDLE);
#if RD_MODE == RD_STANDALONE
    pinMode(RD_BUTTON_PIN, INPUT_PULLUP);
#endif
    rd_board_init(&board);
    // Should the loop ever hang, the chip resets, and that stops the motors.
    wdt_enable(WDTO_120MS);
}

void loop() {
    wdt_reset();
    rd_board_poll(&board);
    digitalWrite(LED_BUILTIN, board.lock.state == RD_ARMED);
    sleep_mode();  // Until the next byte, echo or millisecond.
}
