/* Takes the place of the host port's main.c, so that a test gives a stand-alone board its time, ranges and button. */
#include "rd_board.h"

static rd_board board;
static uint32_t now_ms;
static const uint16_t *ranges_mm;
static bool button_down;
rd_velocity motors;

uint32_t rd_port_now_ms(void) { return now_ms; }

int rd_port_read(void) { return -1; }

uint16_t rd_port_write(const uint8_t *bytes, uint16_t count) { return bytes ? count : 0; }

bool rd_port_range(rd_reading *reading) {
    static uint16_t channel;
    channel = (uint16_t)((channel + 1) % RD_CHANNELS);
    *reading = (rd_reading){channel, ranges_mm[channel]};
    return true;
}

void rd_port_motors(rd_velocity velocity) { motors = velocity; }

bool rd_port_button(void) { return button_down; }

void boot(void) { rd_board_init(&board); }

/* Returns the interlock's state. */
int run_period(const uint16_t *scan_mm, int down) {
    ranges_mm = scan_mm, button_down = down;
    for (uint32_t ms = 0; ms < RD_PERIOD_US / 1000; ms++) {
        now_ms++;
        rd_board_poll(&board);
    }
    return board.lock.state;
}
