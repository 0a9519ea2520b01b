/* A port that follows a script on standard input, so that the core can run under the sanitizers.
 *
 *   i NOW   boot       b HEX       bytes arrive     w COUNT   room on the line at each poll
 *   p NOW   poll       r CH MM     a reading
 *
 * It prints "m FORWARD RIGHT TURN" for the motors, "o HEX" for bytes sent, and "." after each poll.
 */
#include <stdio.h>

#include "rd_board.h"

static unsigned now_ms, room = 65535, room_left;
static uint8_t input[65536];
static uint16_t arrived, taken;
static rd_reading readings[65536];
static uint16_t measured, collected;

uint32_t rd_port_now_ms(void) { return now_ms; }

int rd_port_read(void) { return taken == arrived ? -1 : input[taken++]; }

uint16_t rd_port_write(const uint8_t *bytes, uint16_t count) {
    if (count > room_left) count = (uint16_t)room_left;
    room_left -= count;
    printf("o ");
    for (uint16_t i = 0; i < count; i++) printf("%02x", bytes[i]);
    printf("\n");
    return count;
}

bool rd_port_range(rd_reading *reading) {
    if (collected == measured) return false;
    *reading = readings[collected++];
    return true;
}

void rd_port_motors(rd_velocity v) { printf("m %d %d %d\n", v.forward_mm_s, v.right_mm_s, v.turn_mrad_s); }

int main(void) {
    static rd_board board;
    static char line[8192];
    while (fgets(line, sizeof line, stdin)) {
        if (sscanf(line, "i %u", &now_ms) == 1) {
            rd_board_init(&board);
        } else if (sscanf(line, "p %u", &now_ms) == 1) {
            room_left = room;
            rd_board_poll(&board);
            puts(".");
        } else if (sscanf(line, "r %hu %hu", &readings[measured].channel, &readings[measured].range_mm) == 2) {
            measured++;
        } else if (line[0] == 'b') {
            for (char *hex = line + 2; sscanf(hex, "%2hhx", &input[arrived]) == 1; hex += 2) arrived++;
        } else if (sscanf(line, "w %u", &room) != 1) {
            return 2;
        }
    }
    return 0;
}
