/* A raydrive policy on a microcontroller: observer, network and guard. C99, no heap, no library calls.
 *
 *     static rdp_pilot pilot;
 *     if (!rdp_self_check(&pilot)) halt();
 *     rdp_start(&pilot, RDP_MIN_RANGE_MM, true);
 *     every RDP_PERIOD_US: decision = rdp_decide(&pilot, ranges_mm);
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

enum { RDP_FASTER, RDP_SLOWER, RDP_LEFT, RDP_RIGHT, RDP_HOLD, RDP_STOP };
#define RDP_ACTIONS 5 /* Stop is the guard's, and the network has no score for it. */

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
    uint8_t action;
} rdp_decision;

typedef struct {
    rdp_score scores[RDP_ACTIONS]; /* Of the last decision. */
    rdp_level inputs[RDP_INPUTS];
    uint16_t distance_mm[RDP_CHANNELS]; /* RDP_RANGE_MM when clear or dead. */
    uint16_t unknown_for[RDP_CHANNELS]; /* In scans. Above RDP_HOLD_SCANS, the channel is dead. */
    uint16_t min_mm;
    uint8_t gear;
    uint8_t blocked_for; /* The reflex's count of scans with something inside the stopping distance. */
    bool reflex;
    bool blind; /* Too many channels are dead, or one that matters. */
} rdp_pilot;

/* Replays the test vectors. False means that this build is not the policy that was judged: do not drive.
 * `pilot` is only scratch space here, so call rdp_start afterwards. */
bool rdp_self_check(rdp_pilot *pilot);

/* Forgets the past. `min_mm` is the least that your sensors can measure. With `reflex`, a steering vehicle's forward
 * motion is withheld while something stays inside its stopping distance. */
void rdp_start(rdp_pilot *pilot, uint16_t min_mm, bool reflex);

/* One control period: rdp_observe, rdp_choose and rdp_command. The channels are in the order of rdp_angle. */
rdp_decision rdp_decide(rdp_pilot *pilot, const uint16_t ranges_mm[RDP_CHANNELS]);

void rdp_observe(rdp_pilot *pilot, const uint16_t ranges_mm[RDP_CHANNELS]);
uint8_t rdp_choose(const rdp_level inputs[RDP_INPUTS], rdp_score scores[RDP_ACTIONS]);
rdp_decision rdp_command(rdp_pilot *pilot, uint8_t action);

/* Where the policy expects a sensor to point, in hundredths of a degree clockwise from ahead. */
uint16_t rdp_angle(uint16_t channel);

#ifdef __cplusplus
}
#endif
#endif
