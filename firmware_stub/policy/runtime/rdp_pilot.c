/* The observer, the guard and the gears: the twin of raydrive.sim.pilot, in whole millimetres. */
#include "rdp_tables.h"
#if RDP_STEERS
#include "rdp_nearby.h"
#endif

void rdp_start(rdp_pilot *pilot, uint16_t min_mm, bool reflex) {
    for (uint16_t at = 0; at < sizeof *pilot; at++)
        ((volatile uint8_t *)pilot)[at] = 0; /* Volatile, or it becomes memset. */
    for (uint16_t channel = 0; channel < RDP_CHANNELS; channel++) {
        pilot->distance_mm[channel] = RDP_RANGE_MM;
        pilot->unknown_for[channel] = RDP_HOLD_SCANS; /* There is no last value to hold. */
#if RDP_STEERS
        pilot->nearby.echoes[channel].age = UINT8_MAX;
        pilot->nearby.manoeuvre = -1;
#endif
    }
#if RDP_SPEED_INPUT
    pilot->inputs[RDP_SPEED_AT] = rdp_read_level(rdp_speed + RDP_STOP);
#endif
    pilot->min_mm = min_mm < RDP_RANGE_MM ? min_mm : RDP_RANGE_MM;
    pilot->reflex = reflex;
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

#if RDP_STEERS
static void observe_nearby(rdp_pilot *pilot) {
    uint16_t readings_mm[RDP_CHANNELS];
    for (uint16_t channel = 0; channel < RDP_CHANNELS; channel++) {
        readings_mm[channel] = pilot->unknown_for[channel] ? RDP_UNKNOWN : pilot->distance_mm[channel];
    }
    rdp_nearby *nearby = &pilot->nearby;
    rdp_pose pose = {0, 0, 0};
    nearby->motors = rdp_follow(nearby->motors, nearby->queue[RDP_DELAY]);
    rdp_advance(&pose, nearby->motors);
    rdp_step moved = {pose.x, pose.y, rdp_yaw(nearby->motors)};
#if RDP_HAS_GOAL
    const rdp_lead *lead = &pilot->lead;
    if (lead->measured) moved = (rdp_step){lead->x, lead->y, lead->yaw};
    rdp_show_goal(lead, pilot->inputs + RDP_GOAL_AT);
#endif
    rdp_move_points(nearby, moved);
    rdp_check_motion(nearby, readings_mm);
    if (pilot->reflex || RDP_SECTORS) rdp_take_scan(nearby, readings_mm, pilot->min_mm);
    if (RDP_GLANCE || RDP_HAS_GLANCE || RDP_HOLDS_COURSE) rdp_note_glance(nearby);
    rdp_fill_inputs(nearby, moved, pilot->inputs);
}
#endif

void rdp_observe(rdp_pilot *pilot, const uint16_t ranges_mm[RDP_CHANNELS]) {
    uint16_t dead = 0;
    bool guarded_dead = false;
    age(pilot->inputs, RDP_FRAMES, RDP_CHANNELS);
    for (uint16_t channel = 0; channel < RDP_CHANNELS; channel++) {
        if (track(pilot, channel, ranges_mm[channel])) {
            dead++;
            if (rdp_read_u8(rdp_guarded + channel)) guarded_dead = true;
        }
        if (RDP_FRAMES) pilot->inputs[channel] = proximity(pilot->distance_mm[channel]);
    }
    pilot->blind = guarded_dead || dead > RDP_CHANNELS / 4;
#if RDP_STEERS
    observe_nearby(pilot);
#endif
}

rdp_decision rdp_command(rdp_pilot *pilot, uint8_t choice) {
    const uint16_t first = (uint16_t)(pilot->gear * (RDP_STOP + 1));
    rdp_decision decision;
    decision.reflex = RDP_FOLLOWED;
    if (pilot->blind || choice > RDP_STOP) choice = RDP_STOP;
#if RDP_HAS_GOAL
    if (!pilot->lead.going) choice = RDP_STOP;
    pilot->lead.going = pilot->lead.measured = false; /* A caller who leaves out rdp_locate gets a stop. */
#endif
#if RDP_STEERS
    rdp_nearby *nearby = &pilot->nearby;
    if (nearby->fault) choice = RDP_STOP;
    const bool filters = pilot->reflex && choice != RDP_STOP;
    const uint16_t row = filters ? rdp_filter(nearby, pilot->scores, first, pilot->min_mm, &decision.reflex)
                                 : (uint16_t)(first + choice);
    for (int16_t place = RDP_DELAY; place > 0; place--) nearby->queue[place] = nearby->queue[place - 1];
    nearby->queue[0] = rdp_move_of(row);
#else
    const uint16_t row = (uint16_t)(first + choice);
#endif
    decision.action = rdp_read_u8(rdp_labels[row]);
    decision.usual = decision.reflex == RDP_HALTED ? (uint8_t)RDP_HOLD : rdp_read_u8(rdp_labels[row] + 1);
    decision.forward_mm_s = rdp_read_i16(rdp_velocity[row]);
    decision.right_mm_s = rdp_read_i16(rdp_velocity[row] + 1);
    decision.turn_mrad_s = rdp_read_i16(rdp_velocity[row] + 2);
#if RDP_COMMANDS
    age(pilot->inputs + RDP_COMMANDS_AT, RDP_COMMANDS, RDP_ACTIONS);
    for (uint8_t other = 0; other < RDP_ACTIONS; other++) {
        pilot->inputs[RDP_COMMANDS_AT + other] = other == decision.action ? RDP_FULL : 0;
    }
#endif
#if RDP_SPEED_INPUT
    pilot->inputs[RDP_SPEED_AT] = rdp_read_level(rdp_speed + row);
#endif
    pilot->gear = rdp_read_u8(rdp_next_gear + row);
    return decision;
}

void rdp_withhold(rdp_pilot *pilot) {
    (void)pilot;
#if RDP_STEERS
    pilot->nearby.queue[0].forward = pilot->nearby.queue[0].turn = pilot->nearby.lingered = 0;
#endif
}

rdp_decision rdp_decide(rdp_pilot *pilot, const uint16_t ranges_mm[RDP_CHANNELS]) {
    rdp_observe(pilot, ranges_mm);
    return rdp_command(pilot, rdp_choose(pilot->inputs, pilot->scores));
}

uint16_t rdp_angle(uint16_t channel) { return rdp_read_u16(rdp_angles + channel); }
