/* Holding the readings against the motion that was commanded, to catch a frozen line and stalled wheels. */
#include "rdp_nearby.h"

#if RDP_STEERS
#define AHEAD 13107                    /* The cosine of 37 degrees. */
#define SLANTED 8192                   /* The cosine of 60 degrees. */
#define SIDEWAYS 7372                  /* The sine of 27 degrees. */
#define WELL_ROUND (RDP_TURN / 5 >> 2) /* 72 degrees, in the quarters that turns are counted in here. */

typedef struct {
    int32_t left, right;
} breadth;

static int16_t add_up_to(int16_t sum, int32_t more, int32_t limit) {
    return (int16_t)rdp_least(rdp_most(sum + more, -limit), limit);
}

static bool has_moved(rdp_echo *echo, uint16_t reading_mm) {
    const int32_t apart = (int32_t)reading_mm - echo->steady_mm;
    const bool clear = reading_mm == RDP_RANGE_MM, known = echo->steady_mm;
    if (rdp_most(apart, -apart) > RDP_NOISE_MM + (echo->steady_mm >> 7) || clear != (echo->steady_mm == RDP_RANGE_MM)) {
        echo->strayed = (uint8_t)(echo->strayed + (clear ? 1 : 2));
    } else {
        if (echo->strayed) echo->strayed--;
        echo->steady_mm = (uint16_t)(echo->steady_mm + add_up_to(0, apart, RDP_SETTLE_MM));
    }
    if (known && echo->strayed <= 2 * RDP_REFRESH + 2) return false;
    echo->steady_mm = reading_mm;
    echo->strayed = 0;
    return true;
}

static bool is_return(const rdp_echo *echo) { return echo->steady_mm && echo->steady_mm < RDP_RANGE_MM; }

static breadth breadth_of(const rdp_beam *beam, const rdp_echo *echo) {
    const int16_t distance = (int16_t)rdp_least(rdp_length(echo->steady_mm), 3 * RDP_HORIZON);
    return (breadth){-(int32_t)beam->y - rdp_along(distance, 0, beam->left_sin, 0),
                     (int32_t)beam->y + rdp_along(distance, 0, beam->right_sin, 0)};
}

static bool sees_something_ahead(const rdp_nearby *nearby, bool frozen) {
    breadth open = {0, 0};
    for (uint16_t channel = 0; channel < RDP_CHANNELS; channel++) {
        const rdp_beam beam = rdp_beam_of(channel);
        if (rdp_size(beam.sin) <= SIDEWAYS) continue;
        const breadth its = breadth_of(&beam, nearby->echoes + channel);
        open = (breadth){rdp_most(open.left, its.left), rdp_most(open.right, its.right)};
    }
    for (uint16_t channel = 0; channel < RDP_CHANNELS; channel++) {
        const rdp_beam beam = rdp_beam_of(channel);
        const bool telling = frozen ? rdp_size(beam.cos) > SLANTED : beam.cos > AHEAD;
        if (!telling || !is_return(nearby->echoes + channel)) continue;
        const breadth its = breadth_of(&beam, nearby->echoes + channel);
        if ((its.left < RDP_HALF_WIDTH || 2 * its.left < open.left) &&
            (its.right < RDP_HALF_WIDTH || 2 * its.right < open.right)) {
            return true;
        }
    }
    return false;
}

void rdp_check_motion(rdp_nearby *nearby, const uint16_t *readings_mm) {
    uint16_t digest = 0;
    bool moved = false, anything = false, fading = false;
    for (uint16_t channel = 0; channel < RDP_CHANNELS; channel++) {
        digest = (uint16_t)((31u * digest + readings_mm[channel] + 1) & 0x7FFF);
        if (readings_mm[channel] != RDP_UNKNOWN && has_moved(nearby->echoes + channel, readings_mm[channel]))
            moved = true;
        if (!is_return(nearby->echoes + channel)) continue;
        anything = true;
        if (readings_mm[channel] == RDP_RANGE_MM) fading = true;
    }
    const bool moving = nearby->motors.forward || nearby->motors.turn;
    nearby->repeats = digest == nearby->digest ? add_up_to(nearby->repeats, moving, INT16_MAX) : 0;
    nearby->digest = digest;
    nearby->still_for = add_up_to(nearby->still_for, moving || nearby->fault, INT16_MAX);
    if (nearby->fault && !(moved && nearby->still_for > RDP_STALL_TIME)) return;
    if (moved) {
        nearby->fault = RDP_SOUND;
        nearby->still_for = nearby->still_way = nearby->still_turn = 0;
    }
    const int32_t yaw = rdp_yaw(nearby->motors) >> 2;
    nearby->still_way = add_up_to(nearby->still_way, rdp_size(nearby->motors.forward), RDP_HORIZON);
    nearby->still_turn =
        add_up_to((int16_t)(nearby->still_turn - add_up_to(0, nearby->still_turn, RDP_DRIFT)), yaw, RDP_TURN / 4);
    const bool frozen = nearby->repeats > 2 * RDP_REFRESH;
    if (fading || (!frozen && nearby->still_for < RDP_STALL_TIME)) return;
    if ((anything && rdp_size(nearby->still_turn) > (frozen ? WELL_ROUND >> 2 : WELL_ROUND)) ||
        (nearby->still_way > RDP_STALL_WAY && sees_something_ahead(nearby, frozen))) {
        nearby->fault = frozen ? RDP_FROZEN : RDP_STALLED;
        nearby->still_for = 0;
    }
}
#endif
