/* Stand-alone: the board's own policy decides, and the interlock still rules the motors.
 *
 * A press of the button starts the robot, and another stops it. A host may start it instead, with armed commands.
 * It then runs only while they keep coming, and takes nothing from them but a stop.
 *
 * A policy that takes a goal follows RD_GOALS_MM, which every start measures afresh from where the robot stands. */
#ifndef RD_AUTOPILOT_H
#define RD_AUTOPILOT_H

#include "rd_interlock.h"
#include "rd_odometry.h"
#include "rdp_policy.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    rdp_pilot pilot;
    rdp_decision decision; /* On the newest scan. */
    uint16_t seq;          /* Of that scan. */
    uint32_t agreed_ms;    /* When the button last read as `pressed` says. */
    bool pressed;
    bool by_button; /* The button armed the interlock, and no host has taken over. */
    bool sound;     /* The self-check passed. Without that, nothing arms. */
#if RDP_HAS_GOAL
    uint8_t reached; /* How many of the goals. */
#endif
#if RDP_HAS_GOAL && RD_ENCODERS
    rd_odometry *odometry; /* The board sets this. */
#endif
} rd_autopilot;

void rd_autopilot_init(rd_autopilot *autopilot);
void rd_autopilot_button(rd_autopilot *autopilot, rd_interlock *lock, bool down, uint32_t now_ms);
void rd_autopilot_decide(rd_autopilot *autopilot, rd_interlock *lock, const uint16_t *ranges_mm, uint32_t now_ms);

/* These stand in for rd_interlock_greet and rd_interlock_obey. */
void rd_autopilot_greet(const rd_autopilot *autopilot, rd_interlock *lock, uint16_t session);
void rd_autopilot_obey(rd_autopilot *autopilot, rd_interlock *lock, rd_command command, uint32_t now_ms);

#ifdef __cplusplus
}
#endif

#endif
