/* Runs an exported policy over many scans in one call from Python. */
#include "rdp_policy.h"

static rdp_pilot pilot;

int actions(void) { return RDP_ACTIONS; }

int self_check(void) { return rdp_self_check(&pilot); }

void replay(const uint16_t *scans, const int16_t *leads, int cars, int steps, int min_mm, int reflex, double *scores,
            int16_t *decisions) {
    (void)leads;
    for (int scan = 0; scan < cars * steps; scan++, scans += RDP_CHANNELS) {
        if (scan % steps == 0) rdp_start(&pilot, (uint16_t)min_mm, reflex);
#if RDP_HAS_GOAL
        pilot.lead = ((const rdp_lead *)leads)[scan];
#endif
        const rdp_decision decision = rdp_decide(&pilot, scans);
        for (int action = 0; action < RDP_ACTIONS; action++) *scores++ = pilot.scores[action];
        *decisions++ = decision.action;
        *decisions++ = decision.forward_mm_s;
        *decisions++ = decision.right_mm_s;
        *decisions++ = decision.turn_mrad_s;
    }
}

#if RDP_HAS_GOAL
int set_out(int x_mm, int y_mm) {
    rdp_start(&pilot, RDP_MIN_RANGE_MM, false);
    return rdp_go_to(&pilot, x_mm, y_mm);
}

/* One period of the first action. With no `pose`, it leaves out rdp_locate. */
void guide(const int32_t *pose, const uint16_t *scan, int32_t *found) {
    if (pose) rdp_locate(&pilot, &(rdp_place){pose[0], pose[1], (uint16_t)pose[2]});
    rdp_observe(&pilot, scan);
    *found++ = pilot.lead.x, *found++ = pilot.lead.y, *found++ = pilot.lead.yaw, *found++ = pilot.lead.measured;
    for (int k = 0; k < 6; k++) *found++ = (int32_t)pilot.inputs[RDP_GOAL_AT + k];
    *found++ = pilot.guide.trip, *found++ = rdp_status(&pilot), *found = rdp_command(&pilot, 0).forward_mm_s;
}
#endif
