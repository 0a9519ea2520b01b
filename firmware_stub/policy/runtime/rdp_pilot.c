/* The observer, the guard and the gears: the twin of raydrive.sim.pilot, in whole millimetres. */
#include "rdp_tables.h"

#define COMMANDS_AT (RDP_FRAMES * RDP_CHANNELS)
#define SPEED_AT (COMMANDS_AT + RDP_COMMANDS * RDP_ACTIONS)

void rdp_start(rdp_pilot *pilot, uint16_t min_mm, bool reflex) {
    for (uint16_t input = 0; input < RDP_INPUTS; input++) pilot->inputs[input] = 0;
    for (uint16_t channel = 0; channel < RDP_CHANNELS; channel++) {
        pilot->distance_mm[channel] = RDP_RANGE_MM;
        pilot->unknown_for[channel] = RDP_HOLD_SCANS; /* There is no last value to hold. */
    }
    pilot->min_mm = min_mm < RDP_RANGE_MM ? min_mm : RDP_RANGE_MM;
    pilot->reflex = reflex && RDP_STEERS;
    pilot->gear = pilot->blocked_for = 0;
    pilot->blind = true;
}

/* Takes one reading into the channel's distance. Returns whether the channel is dead. */
static bool track(rdp_pilot *pilot, uint16_t channel, uint16_t reading_mm) {
    uint16_t *distance_mm = &pilot->distance_mm[channel], *unknown_for = &pilot->unknown_for[channel];
    if (reading_mm < pilot->min_mm) {
        const bool was_near = *distance_mm <= (uint32_t)pilot->min_mm + RDP_NEAR_MM;
        reading_mm = was_near ? pilot->min_mm : RDP_UNKNOWN;
    }
    if (reading_mm != RDP_UNKNOWN) {
        *distance_mm = reading_mm < RDP_RANGE_MM ? reading_mm : RDP_RANGE_MM;
        *unknown_for = 0;
    } else if (*unknown_for > RDP_HOLD_SCANS || ++*unknown_for > RDP_HOLD_SCANS) {
        *distance_mm = RDP_RANGE_MM;
        return true;
    }
    return false;
}

static rdp_level proximity(uint16_t distance_mm) {
    const uint16_t closeness_mm = (uint16_t)(RDP_RANGE_MM - distance_mm);
    if (closeness_mm == 0) return 0;
#if RDP_FLOAT32
    float share = (float)closeness_mm * (1.0f / RDP_RANGE_MM);
    for (int power = 1; power < RDP_POWER; power *= 2) share *= share;
    return share;
#else
    uint16_t share = (uint16_t)(closeness_mm * (uint32_t)RDP_INPUT_GAIN >> 16); /* Of 0xFFFF. */
    for (int power = 1; power < RDP_POWER; power *= 2) share = (uint16_t)((uint32_t)share * share >> 16);
    return (rdp_level)(((uint32_t)share * RDP_FULL + 0x8000u) >> 16);
#endif
}

/* Makes room for a new entry of `width` at the start of a history of `entries`. */
static void age(rdp_level *history, uint16_t entries, uint16_t width) {
    for (uint16_t at = (uint16_t)(entries * width); at > width; at--) history[at - 1] = history[at - 1 - width];
}

void rdp_observe(rdp_pilot *pilot, const uint16_t ranges_mm[RDP_CHANNELS]) {
    uint16_t dead = 0;
    bool guarded_dead = false, close = false;
    age(pilot->inputs, RDP_FRAMES, RDP_CHANNELS);
    for (uint16_t channel = 0; channel < RDP_CHANNELS; channel++) {
        if (track(pilot, channel, ranges_mm[channel])) {
            dead++;
            if (rdp_read_u8(rdp_guarded + channel)) guarded_dead = true;
        }
        const uint16_t distance_mm = pilot->distance_mm[channel];
        pilot->inputs[channel] = proximity(distance_mm);
        if (RDP_STEERS && distance_mm < rdp_read_u16(&rdp_reflex_mm[pilot->gear][channel])) close = true;
    }
    pilot->blind = guarded_dead || dead > RDP_CHANNELS / 4;
    pilot->blocked_for = rdp_read_u8(&rdp_next_count[pilot->blocked_for][close && pilot->reflex]);
}

rdp_decision rdp_command(rdp_pilot *pilot, uint8_t action) {
    if (pilot->blind || action > RDP_STOP) action = RDP_STOP;
    const bool blocked = pilot->blocked_for > RDP_REFLEX_SCANS;
    const int16_t *velocity = rdp_velocity[pilot->gear][action];
    rdp_decision decision;
    decision.action = action;
    decision.forward_mm_s = blocked ? 0 : rdp_read_i16(velocity);
    decision.right_mm_s = rdp_read_i16(velocity + 1);
    decision.turn_mrad_s = rdp_read_i16(velocity + 2);
#if RDP_COMMANDS
    age(pilot->inputs + COMMANDS_AT, RDP_COMMANDS, RDP_ACTIONS);
    for (uint8_t other = 0; other < RDP_ACTIONS; other++) {
        pilot->inputs[COMMANDS_AT + other] = other == action ? RDP_FULL : 0;
    }
#endif
#if RDP_SPEED_INPUT
    pilot->inputs[SPEED_AT] = blocked ? 0 : rdp_read_level(&rdp_speed[pilot->gear][action]);
#endif
    pilot->gear = blocked ? 0 : rdp_read_u8(&rdp_next_gear[pilot->gear][action]);
    return decision;
}

rdp_decision rdp_decide(rdp_pilot *pilot, const uint16_t ranges_mm[RDP_CHANNELS]) {
    rdp_observe(pilot, ranges_mm);
    return rdp_command(pilot, rdp_choose(pilot->inputs, pilot->scores));
}

uint16_t rdp_angle(uint16_t channel) { return rdp_read_u16(rdp_angles + channel); }
