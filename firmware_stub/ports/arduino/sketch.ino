// A raydrive board. WIRING.md says what goes where, and rd_config.h holds what the robot's config says of it.

#include "drivers.h"
#include "rd_board.h"

static rd_board board;

uint32_t rd_port_now_ms(void) { return millis(); }

int rd_port_read(void) { return Serial.read(); }

uint16_t rd_port_write(const uint8_t *bytes, uint16_t count) {
    const uint16_t room = chip_room();
    return room ? Serial.write(bytes, count < room ? count : room) : 0;
}

#if RD_MODE == RD_STANDALONE
bool rd_port_button(void) { return digitalRead(RD_BUTTON_PIN) == LOW; }

#if RD_AVR
// The IDE does not count the stack.
static_assert(sizeof board + RDP_STACK_BYTES + RD_DRIVER_BYTES <= RAMEND - RAMSTART, "The policy needs more RAM");
#endif
#endif

void on_edge() {
    sensors_edge();
    encoders_edge();
}

void on_tick() { sensors_tick(); }

void setup() {
    chip_begin();
    motors_begin();
    pinMode(RD_LED_PIN, OUTPUT);
#if RD_MODE == RD_STANDALONE
    pinMode(RD_BUTTON_PIN, INPUT_PULLUP);
#endif
    Serial.begin(RD_BAUD);
    sensors_begin();
    encoders_begin();
    rd_board_init(&board);
    chip_start_watchdog();
}

void loop() {
    chip_feed_watchdog();
#if !RD_AVR
    noInterrupts();
    on_tick();
    interrupts();
#endif
    rd_board_poll(&board);
    motors_poll();
    const bool armed = board.lock.state == RD_ARMED;
    digitalWrite(RD_LED_PIN, armed ? HIGH : LOW);
    if (!armed) sensors_mend();
    chip_rest();
}
