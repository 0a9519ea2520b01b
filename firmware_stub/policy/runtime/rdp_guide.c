/* From a pose and a goal to the pilot's lead: the twin of raydrive.sim.pilot.guide, with no planner. */
#include "rdp_nearby.h"

#if RDP_HAS_GOAL
#define MOST_STEP 16000 /* Two such numbers can be turned within 16 bits. */
#define MOST_YAW 32000
#define STILL_PERIODS 4

/* Ahead and to the right, in 2^shift micrometres. */
typedef struct {
    int16_t x, y;
    uint8_t shift;
    uint32_t length_um;
} offset;

/* Unsigned, so that it stays correct when odometry wraps. */
static int32_t minus(int32_t a, int32_t b) { return (int32_t)((uint32_t)a - (uint32_t)b); }

static int16_t clamp(int32_t value, int16_t most) { return (int16_t)rdp_least(rdp_most(value, -most), most); }

static void look(const rdp_place *from, int32_t x_um, int32_t y_um, offset *seen) {
    int32_t x = minus(x_um, from->x_um), y = minus(from->y_um, y_um);
    for (seen->shift = 0; x != clamp(x, MOST_STEP) || y != clamp(y, MOST_STEP); seen->shift++) x >>= 1, y >>= 1;
    seen->x = (int16_t)x, seen->y = (int16_t)y;
    rdp_turn_to(rdp_direction_of((uint16_t)-from->yaw), &seen->x, &seen->y);
    seen->length_um = (uint32_t)rdp_length_of(seen->x, seen->y) << seen->shift;
}

static int16_t in_units(int16_t length, uint8_t shift) {
    return clamp(rdp_divide((int32_t)((uint32_t)length << (shift + 4)), RDP_UM_PER_16), MOST_STEP);
}

static void reckon(const rdp_pilot *pilot, rdp_place *place) {
    rdp_pose moved = {0, 0, (uint16_t)-place->yaw};
    rdp_advance(&moved, pilot->nearby.motors);
    place->x_um = minus(place->x_um, -moved.x * RDP_UM_PER_16 / 16);
    place->y_um = minus(place->y_um, moved.y * RDP_UM_PER_16 / 16);
    place->yaw = (uint16_t)-moved.heading;
}

/* Fills in the step since the last pose. False if that is too large to be believed. */
static bool measure(const rdp_guide *guide, const rdp_place *place, rdp_lead *lead) {
    const uint8_t periods = guide->still < 2 ? (uint8_t)(1 + guide->still) : 3;
    offset moved;
    look(&guide->place, place->x_um, place->y_um, &moved);
    lead->yaw = clamp((int16_t)(guide->place.yaw - place->yaw), MOST_YAW);
    if (moved.length_um > periods * RDP_STRIDE_UM + RDP_JUMP_UM) return false;
    lead->x = in_units(moved.x, moved.shift), lead->y = in_units(moved.y, moved.shift);
    return rdp_size(lead->yaw) <= periods * RDP_STRIDE_YAW + RDP_JUMP_YAW;
}

/* Whether the pose has stood for too long. `due` is the command that the motors were on. */
static bool is_stale(rdp_guide *guide, const rdp_place *place, rdp_move due) {
    const rdp_place *last = &guide->place;
    const bool still = place->x_um == last->x_um && place->y_um == last->y_um && place->yaw == last->yaw;
    const int32_t asked = rdp_most(16L * rdp_size(due.forward), RDP_STALE_LEAST);
    guide->still = still ? (uint8_t)(guide->still + (guide->still <= STILL_PERIODS)) : 0;
    guide->staleness = still && (due.forward || due.turn) ? guide->staleness + asked : 0;
    return guide->staleness > RDP_STALE_WAY && guide->still > STILL_PERIODS;
}

static uint8_t judge(rdp_guide *guide, uint32_t left_um) {
    guide->idle++;
    if (left_um + RDP_HEADWAY_UM < guide->least_um) guide->least_um = left_um, guide->idle = 0;
    if (left_um <= RDP_WITHIN_UM) return RDP_ARRIVED;
    return guide->idle > RDP_GOAL_PATIENCE ? RDP_STUCK : RDP_DRIVING;
}

bool rdp_go_to(rdp_pilot *pilot, int32_t x_mm, int32_t y_mm) {
    rdp_guide *guide = &pilot->guide;
    if (x_mm < -RDP_FURTHEST_MM || x_mm > RDP_FURTHEST_MM || y_mm < -RDP_FURTHEST_MM || y_mm > RDP_FURTHEST_MM) {
        guide->trip = RDP_STOPPED;
        return false;
    }
    guide->goal_x_um = 1000 * x_mm, guide->goal_y_um = 1000 * y_mm;
    guide->least_um = UINT32_MAX, guide->idle = 0, guide->staleness = 0;
    guide->trip = RDP_DRIVING;
    return true;
}

void rdp_locate(rdp_pilot *pilot, const rdp_place *measured) {
    rdp_guide *guide = &pilot->guide;
    rdp_lead *lead = &pilot->lead;
    rdp_place place = measured ? *measured : guide->place;
    if (!measured) {
        reckon(pilot, &place);
    } else if (guide->located) {
        const bool believed = measure(guide, &place, lead);
        const bool stale = is_stale(guide, &place, pilot->nearby.queue[RDP_DELAY]);
        lead->measured = believed;
        if (guide->trip == RDP_DRIVING && (stale || !believed)) guide->trip = believed ? RDP_STALE : RDP_JUMPED;
    }
    guide->place = place, guide->located = true;
    if (guide->trip != RDP_DRIVING) return;

    offset goal;
    look(&place, guide->goal_x_um, guide->goal_y_um, &goal);
    guide->trip = judge(guide, goal.length_um);
    lead->aims[0][0] = lead->aims[1][0] = goal.x, lead->aims[0][1] = lead->aims[1][1] = goal.y;
    lead->left_mm = clamp((int32_t)(goal.length_um / 1000), RDP_GOAL_MM), lead->routed = false;
    lead->going = guide->trip == RDP_DRIVING;
}

void rdp_note_speed(rdp_pilot *pilot, int16_t forward_mm_s) {
    const int32_t forward = forward_mm_s * RDP_UNITS_PER_4096_MM_S / 4096;
    int16_t *expected = &pilot->nearby.motors.forward;
    if (*expected < forward && forward < 2L * RDP_TOP) *expected = (int16_t)forward;
}

uint8_t rdp_status(const rdp_pilot *pilot) {
    const uint8_t trip = pilot->guide.trip;
    const bool guarded = pilot->guide.located && (pilot->blind || pilot->nearby.fault);
    return trip > RDP_STUCK || (trip == RDP_DRIVING && guarded) ? (uint8_t)RDP_STOPPED : trip;
}
#endif
