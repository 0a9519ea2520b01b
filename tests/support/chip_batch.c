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
