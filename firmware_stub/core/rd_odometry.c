#include "rd_odometry.h"

#if RD_ENCODERS
#define QUARTER 0x4000u
#define YAW_PER_UM ((683565UL + RD_TRACK_MM / 2) / RD_TRACK_MM) /* 2^32 over a circle whose radius is the track. */

/* Of 65,536 to a turn, times 16,384. A parabola and one correction come within 0.1%, with no table. */
static int16_t sine(uint16_t angle) {
    const uint32_t along = angle & 0x7FFFu, arch = along * (0x8000u - along) >> 14;
    const int16_t size = (int16_t)(arch - ((arch - (arch * arch >> 14)) * 3686 >> 14));
    return angle & 0x8000u ? (int16_t)-size : size;
}

static void advance(int32_t *place_um, int32_t step_um, uint16_t angle) {
    *place_um = (int32_t)((uint32_t)*place_um + (uint32_t)(step_um / 4 * sine(angle) / 4096));
}

void rd_odometry_move(rd_odometry *odometry, int32_t left_um, int32_t right_um, int16_t step_ms) {
    const int32_t ahead_um = (left_um + right_um) / 2, apart_um = right_um - left_um;
    const uint16_t halfway = (uint16_t)((odometry->yaw + (uint32_t)(apart_um / 2) * (uint32_t)YAW_PER_UM) >> 16);
    advance(&odometry->x_um, ahead_um, (uint16_t)(halfway + QUARTER));
    advance(&odometry->y_um, ahead_um, halfway);
    odometry->yaw += (uint32_t)apart_um * (uint32_t)YAW_PER_UM;
    odometry->ahead_um += ahead_um;
    odometry->apart_um += apart_um;
    odometry->taken_ms += step_ms;
}

void rd_odometry_measure(rd_odometry *odometry) {
    if (!odometry->taken_ms) return;
    odometry->forward_mm_s = (int16_t)(odometry->ahead_um / odometry->taken_ms);
    odometry->yaw_mrad_s = (int16_t)(odometry->apart_um / odometry->taken_ms * 1000 / RD_TRACK_MM);
    odometry->ahead_um = odometry->apart_um = odometry->taken_ms = 0;
}
#endif
