/* The core as a POSIX program, on a pseudo-terminal.
 *
 * Usage: board [RANGE_MM ...], with one fixed range for each channel; the rest are clear.
 * It prints its port, and then a line for each change of the motors: ms, forward, right, turn.
 */
#define _XOPEN_SOURCE 600
#define _DEFAULT_SOURCE
#define _DARWIN_C_SOURCE

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

#include "rd_board.h"

static int line;
static uint16_t ranges_mm[RD_CHANNELS];

uint32_t rd_port_now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint32_t)now.tv_sec * 1000u + (uint32_t)(now.tv_nsec / 1000000);
}

int rd_port_read(void) {
    uint8_t byte;
    return read(line, &byte, 1) == 1 ? byte : -1;
}

uint16_t rd_port_write(const uint8_t *bytes, uint16_t count) {
    const ssize_t written = write(line, bytes, count);
    return written > 0 ? (uint16_t)written : 0;
}

bool rd_port_range(rd_reading *reading) {
    static uint16_t channel;
    channel = (uint16_t)((channel + 1) % RD_CHANNELS);
    *reading = (rd_reading){channel, ranges_mm[channel]};
    return true;
}

void rd_port_motors(rd_velocity velocity) {
    printf("%lu %d %d %d\n", (unsigned long)rd_port_now_ms(), velocity.forward_mm_s, velocity.right_mm_s,
           velocity.turn_mrad_s);
    fflush(stdout);
}

/* There is no button here: a host starts it. */
bool rd_port_button(void) { return false; }

static bool read_ranges(int count, char **words) {
    for (int k = 0; k < RD_CHANNELS; k++) ranges_mm[k] = RD_CLEAR;
    if (count > RD_CHANNELS) return false;
    for (int k = 0; k < count; k++) {
        char *end;
        const long range_mm = strtol(words[k], &end, 10);
        if (*end || end == words[k] || range_mm < 0 || range_mm > (long)RD_UNKNOWN) return false;
        ranges_mm[k] = (uint16_t)range_mm;
    }
    return true;
}

static bool open_line(void) {
    struct termios settings;
    line = posix_openpt(O_RDWR | O_NOCTTY);
    if (line < 0 || grantpt(line) || unlockpt(line) || fcntl(line, F_SETFL, O_NONBLOCK)) return false;
    /* The far end stays open here too, so that the line outlives each host. */
    const int far_end = open(ptsname(line), O_RDWR | O_NOCTTY);
    if (far_end < 0 || tcgetattr(far_end, &settings)) return false;
    cfmakeraw(&settings);
    return tcsetattr(far_end, TCSANOW, &settings) == 0;
}

int main(int argc, char **argv) {
    static rd_board board;
    if (!read_ranges(argc - 1, argv + 1)) {
        fprintf(stderr, "Give up to %d ranges, in whole millimetres.\n", RD_CHANNELS);
        return 2;
    }
    if (!open_line()) {
        perror("No pseudo-terminal");
        return 3;
    }
    puts(ptsname(line));
    rd_board_init(&board);
    for (;;) {
        rd_board_poll(&board);
        poll(&(struct pollfd){.fd = line, .events = POLLIN}, 1, 1);
    }
}
