/* A whole board. Call rd_board_init once, then rd_board_poll about every millisecond. */
#ifndef RD_BOARD_H
#define RD_BOARD_H

#include "rd_drive.h"
#include "rd_frame.h"
#include "rd_port.h"
#if RD_MODE == RD_STANDALONE
#include "rd_autopilot.h"
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    rd_interlock lock;
    rd_velocity driven; /* What the motors were last told. */
#if RD_DUTIES
    rd_drive drive;
    uint16_t calibrating; /* The session that has asked for the motors' constants. */
    bool owes_drive;
#endif
#if RD_ENCODERS
    uint16_t wants_odometry; /* The session that has asked for it. */
    bool sent_odometry;      /* For the scan that is owed. */
#endif
#if RD_MODE == RD_STANDALONE
    rd_autopilot autopilot;
    uint16_t decision_ms; /* The longest that one has taken. */
#endif

    uint16_t range_mm[RD_CHANNELS];
    uint32_t measured_ms[RD_CHANNELS];
    uint32_t period_start_ms;
    uint16_t period_start_us; /* The part of a millisecond that is left over. */

    rd_reader reader;
    rd_writer writer;
    uint16_t written; /* How much of the writer's frame has gone out. */
    uint16_t token;
    bool owes_info, owes_pong, owes_scan;
} rd_board;

void rd_board_init(rd_board *board);
void rd_board_poll(rd_board *board);

#ifdef __cplusplus
}
#endif

#endif
