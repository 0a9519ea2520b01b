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

void setup() {
    // Should the loop ever hang, the chip resets, and that stops the motors.
    wdt_enable(WDTO_120MS);
    motors_begin();
    sonars_begin();
    Serial.begin(RD_BAUD);
    pinMode(LED_BUILTIN, OUTPUT);
    set_sleep_mode(SLEEP_MODE_IDLE);
    rd_board_init(&board);
}

void loop() {
    wdt_reset();
    rd_board_poll(&board);
    digitalWrite(LED_BUILTIN, board.lock.state == RD_ARMED);
    sleep_mode();  // Until the next byte, echo or millisecond.
}
