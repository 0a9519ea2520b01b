/* A raydrive policy on a microcontroller: observer, network, reflex and guard. C99, no heap, no library calls.
 *
 *     static rdp_pilot pilot;
 *     if (!rdp_self_check(&pilot)) halt();
 *     rdp_start(&pilot, RDP_MIN_RANGE_MM, true);
 *     every RDP_PERIOD_US: decision = rdp_decide(&pilot, ranges_mm);
 *
 * A policy with RDP_HAS_GOAL stands still until it has had rdp_go_to, and needs rdp_locate before each decision.
 */
#ifndef RDP_POLICY_H
#define RDP_POLICY_H

#include <stdbool.h>
#include <stdint.h>

#include "rdp_model.h"

#ifdef __cplusplus
extern "C" {
#endif

#define RDP_CLEAR 0xFFFEu   /* A reading: nothing in range. */
#define RDP_UNKNOWN 0xFFFFu /* A reading: the sensor failed, or its value is stale. */

/* The usual five actions. A policy with a table of its own has RDP_ACTIONS others, numbered from 0. */
enum { RDP_FASTER, RDP_SLOWER, RDP_LEFT, RDP_RIGHT, RDP_HOLD };
#define RDP_STOP RDP_ACTIONS /* The network has no score for it. */

/* What the reflex did with a decision, and what it looks like when the readings do not follow the commands. */
enum { RDP_FOLLOWED, RDP_STEERED, RDP_HALTED, RDP_TURNING, RDP_BACKING, RDP_ESCAPING };
enum { RDP_SOUND, RDP_FROZEN, RDP_STALLED };

#if RDP_FLOAT32
typedef float rdp_level;
typedef float rdp_score;
#define RDP_FULL 1.0f
#else
typedef uint8_t rdp_level;
typedef int32_t rdp_score;
#define RDP_FULL 255
#endif

typedef struct {
    int16_t forward_mm_s, right_mm_s, turn_mrad_s; /* Clockwise is positive. */
    uint8_t action; /* During a manoeuvre of the reflex's own, only the action that is most like it. */
    uint8_t usual;  /* The same in the wire protocol's terms, in which a wait for an obstacle is hold, not stop. */
    uint8_t reflex;
} rdp_decision;

#if RDP_STEERS
typedef struct {
    int16_t forward, turn;
} rdp_move;

typedef struct {
    int16_t x, y, life;
} rdp_point;

typedef struct {
    uint16_t heard_mm, steady_mm;
    uint8_t age, strayed;
} rdp_echo;

typedef struct {
    rdp_point points[RDP_POINTS];
    rdp_echo echoes[RDP_CHANNELS];
    rdp_move queue[RDP_DELAY + 1], motors; /* The commands on their way, newest first, and what has come of them. */
    int16_t means[RDP_SPANS][2], mean_turn;
    int16_t anchor_x, anchor_y, lingered, trail, tried;
    int16_t unswept, swung;
    int16_t repeats, still_for, still_way, still_turn;
    uint16_t digest;
    int8_t side, manoeuvre, last_side;
    uint8_t phase;
    uint8_t fault; /* Unless it is RDP_SOUND, every decision is a stop. */
    bool scanned, quiet;
} rdp_nearby;
#endif

#if RDP_HAS_GOAL
/* The first four are statuses. The last two are reasons to have stopped: odometry that stood still, or that jumped. */
enum { RDP_STOPPED, RDP_DRIVING, RDP_ARRIVED, RDP_STUCK, RDP_STALE, RDP_JUMPED };

/* A pose, as in ROS: y is to the left of x, and yaw is anticlockwise, with 65,536 steps to a turn. */
typedef struct {
    int32_t x_um, y_um;
    uint16_t yaw;
} rdp_place;

/* What the pilot is told before a scan, which holds for one decision. rdp_locate fills it in, or a planner may. */
typedef struct {
    int16_t x, y, yaw, measured; /* The step since the last scan, ahead, right and clockwise. See RDP_UM_PER_16. */
    int16_t aims[2][2];          /* The directions, ahead and right, of a nearer and a further point to make for. */
    int16_t left_mm, routed;     /* The way to the goal, and 1 if those points lie on a route. */
    int16_t going;               /* Without it, the decision is a stop. */
} rdp_lead;

typedef struct {
    rdp_place place; /* The latest that was given or reckoned. */
    int32_t goal_x_um, goal_y_um;
    uint32_t least_um, idle; /* The least way left so far, and the periods since. */
    int32_t staleness;
    uint8_t still, trip;
    bool located;
} rdp_guide;
#endif

typedef struct {
    rdp_score scores[RDP_ACTIONS]; /* Of the last decision. */
    rdp_level inputs[RDP_INPUTS];
    uint16_t distance_mm[RDP_CHANNELS]; /* RDP_RANGE_MM when clear or dead. */
    uint16_t unknown_for[RDP_CHANNELS]; /* In scans. Above RDP_HOLD_SCANS, the channel is dead. */
#if RDP_STEERS
    rdp_nearby nearby;
#endif
#if RDP_HAS_GOAL
    rdp_lead lead;
    rdp_guide guide;
#endif
    uint16_t min_mm;
    uint8_t gear;
    bool reflex;
    bool blind; /* Too many channels are dead, or one that matters. */
} rdp_pilot;

/* Replays the test vectors. False means that this build is not the policy that was judged: do not drive.
 * `pilot` is only scratch space here, so call rdp_start afterwards. */
bool rdp_self_check(rdp_pilot *pilot);

/* Forgets the past. `min_mm` is the least that your sensors can measure. With `reflex`, a steering vehicle takes
 * only actions that keep it clear of what it has lately seen. */
void rdp_start(rdp_pilot *pilot, uint16_t min_mm, bool reflex);

/* One control period: rdp_observe, rdp_choose and rdp_command. The channels are in the order of rdp_angle. */
rdp_decision rdp_decide(rdp_pilot *pilot, const uint16_t ranges_mm[RDP_CHANNELS]);

void rdp_observe(rdp_pilot *pilot, const uint16_t ranges_mm[RDP_CHANNELS]);
uint8_t rdp_choose(const rdp_level inputs[RDP_INPUTS], rdp_score scores[RDP_ACTIONS]);
rdp_decision rdp_command(rdp_pilot *pilot, uint8_t choice); /* The reflex ranks the rest by pilot->scores. */

/* Call this if the motors were not given the last decision, or the guard will take them to have stalled. */
void rdp_withhold(rdp_pilot *pilot);

#if RDP_HAS_GOAL
/* Makes for this place, in the frame of the poses. Beyond RDP_FURTHEST_MM on either axis, it stops and returns false.
 * rdp_start forgets the goal. */
bool rdp_go_to(rdp_pilot *pilot, int32_t x_mm, int32_t y_mm);

/* Takes the pose at the coming scan. With NULL it reckons one from the commands, beginning at the origin. */
void rdp_locate(rdp_pilot *pilot, const rdp_place *measured);

/* Optional, after rdp_locate: lets the reflex brake from a measured speed that is more than it expects. */
void rdp_note_speed(rdp_pilot *pilot, int16_t forward_mm_s);

/* RDP_DRIVING, RDP_ARRIVED, RDP_STUCK or RDP_STOPPED. Once guide.trip is not RDP_DRIVING, only a new goal moves it. */
uint8_t rdp_status(const rdp_pilot *pilot);
#endif

/* Where the policy expects a sensor to point, in hundredths of a degree clockwise from ahead. */
uint16_t rdp_angle(uint16_t channel);

#ifdef __cplusplus
}
#endif
#endif
