/* The self-check: it catches a miscompiled runtime, or tables from another export. */
#include "rdp_tables.h"

static bool agrees(rdp_score found, rdp_score expected) {
    return found >= expected - RDP_TOLERANCE && found <= expected + RDP_TOLERANCE;
}

bool rdp_self_check(rdp_pilot *pilot) {
    rdp_start(pilot, RDP_MIN_RANGE_MM, true);
    for (uint8_t check = 0; check < RDP_CHECKS; check++) {
        uint16_t ranges_mm[RDP_CHANNELS];
        for (uint16_t channel = 0; channel < RDP_CHANNELS; channel++) {
            ranges_mm[channel] = rdp_read_u16(&rdp_check_ranges[check][channel]);
        }
#if RDP_HAS_GOAL
        for (uint8_t field = 0; field < RDP_LEAD_FIELDS; field++) {
            ((int16_t *)&pilot->lead)[field] = rdp_read_i16(&rdp_check_leads[check][field]);
        }
#endif
        rdp_observe(pilot, ranges_mm);
        const uint8_t choice = rdp_choose(pilot->inputs, pilot->scores);
        /* Float rounding may break a near tie the other way, so the replay goes on with the reference's scores. */
        for (uint8_t action = 0; action < RDP_ACTIONS; action++) {
            const rdp_score expected = rdp_read_score(&rdp_check_scores[check][action]);
            if (!agrees(pilot->scores[action], expected)) return false;
            pilot->scores[action] = expected;
        }
        const int16_t *expected = rdp_check_decisions[check];
        const uint8_t chosen = (uint8_t)rdp_read_i16(expected);
        if (choice == RDP_STOP || !agrees(pilot->scores[choice], pilot->scores[chosen])) return false;
        const rdp_decision decision = rdp_command(pilot, chosen);
        if (decision.action != rdp_read_i16(expected + 1) || decision.forward_mm_s != rdp_read_i16(expected + 2) ||
            decision.right_mm_s != rdp_read_i16(expected + 3) || decision.turn_mrad_s != rdp_read_i16(expected + 4)) {
            return false;
        }
    }
    return true;
}
