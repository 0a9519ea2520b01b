/* The nearby points, the reflex and the check of motion: the twin of raydrive.sim.pilot.kernels, where the reasons are.
 * x is ahead and y is to the right. An angle has 65,536 steps to a clockwise turn. Private to the runtime. */
#ifndef RDP_NEARBY_H
#define RDP_NEARBY_H

#include "rdp_tables.h"

#if RDP_STEERS
#define RDP_TURN 65536L

typedef struct {
    int16_t x, y;
    uint16_t heading;
} rdp_pose;

typedef struct {
    int16_t x, y;
    int32_t yaw;
} rdp_step;

typedef struct {
    int16_t cos, sin;
} rdp_direction;

static inline int32_t rdp_least(int32_t a, int32_t b) { return a < b ? a : b; }
static inline int32_t rdp_most(int32_t a, int32_t b) { return a > b ? a : b; }
static inline int16_t rdp_size(int16_t value) { return (int16_t)(value < 0 ? -value : value); }
static inline int32_t rdp_square(int16_t value) { return (int32_t)value * value; }
static inline int32_t rdp_length(uint16_t distance_mm) { return (int32_t)((uint32_t)distance_mm * RDP_GAIN >> 8); }

/* To the nearest, and alike on both sides of zero. */
static inline int32_t rdp_divide(int32_t value, int32_t by) {
    const int32_t whole = (rdp_most(value, -value) + (by >> 1)) / by;
    return value > 0 ? whole : -whole;
}

/* rdp_geometry.c */
rdp_direction rdp_direction_of(uint16_t angle);
int16_t rdp_along(int16_t x, int16_t y, int16_t cos, int16_t sin);
void rdp_turn_to(rdp_direction direction, int16_t *x, int16_t *y); /* Into the frame that points that way. */
rdp_move rdp_follow(rdp_move motors, rdp_move move);
int32_t rdp_yaw(rdp_move motors);
void rdp_advance(rdp_pose *pose, rdp_move motors);
rdp_beam rdp_beam_of(uint16_t channel);
rdp_move rdp_move_of(uint16_t row);

/* rdp_glances.c */
void rdp_note_glance(rdp_nearby *nearby);
bool rdp_puts_off_glance(const rdp_nearby *nearby, rdp_move move);

/* `readings_mm` lie between the minimum and the range, or are RDP_UNKNOWN. */
void rdp_move_points(rdp_nearby *nearby, rdp_step moved);
void rdp_check_motion(rdp_nearby *nearby, const uint16_t *readings_mm);
void rdp_take_scan(rdp_nearby *nearby, const uint16_t *readings_mm, uint16_t min_mm);
void rdp_fill_inputs(rdp_nearby *nearby, rdp_step moved, rdp_level *inputs);
#if RDP_HAS_GOAL
uint16_t rdp_length_of(int16_t x, int16_t y);
void rdp_show_goal(const rdp_lead *lead, rdp_level *goal);
#endif

/* The row of rdp_moves to carry out, given where the present gear's begin. */
uint16_t rdp_filter(rdp_nearby *nearby, const rdp_score *scores, uint16_t first, uint16_t min_mm, uint8_t *did);
#endif

#endif
