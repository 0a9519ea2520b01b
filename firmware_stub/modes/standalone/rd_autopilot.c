#include "rd_autopilot.h"

#include "rd_config.h"

#define DEBOUNCE_MS 30

static bool runs_by_button(const rd_autopilot *autopilot, const rd_interlock *lock) {
    return autopilot->by_button && lock->state == RD_ARMED;
}

static rd_velocity velocity_of(rdp_decision decision) {
    return (rd_velocity){decision.forward_mm_s, decision.right_mm_s, decision.turn_mrad_s};
}

void rd_autopilot_init(rd_autopilot *autopilot) {
    /* Taken as pressed until it is seen released, a button that is stuck or shorted starts nothing. */
    *autopilot = (rd_autopilot){.decision = {.usual = RD_STOP}, .pressed = true};
    autopilot->sound = rdp_self_check(&autopilot->pilot);
    rdp_start(&autopilot->pilot, RD_MIN_RANGE_MM, true);
}

void rd_autopilot_button(rd_autopilot *autopilot, rd_interlock *lock, bool down, uint32_t now_ms) {
    if (down == autopilot->pressed) autopilot->agreed_ms = now_ms;
    if ((uint32_t)(now_ms - autopilot->agreed_ms) < DEBOUNCE_MS) return;
    autopilot->pressed = down;
    autopilot->agreed_ms = now_ms;
    if (!down || !autopilot->sound) return;
    autopilot->by_button = lock->state != RD_ARMED;
    rd_interlock_switch(lock, autopilot->by_button, now_ms);
}

void rd_autopilot_decide(rd_autopilot *autopilot, rd_interlock *lock, const uint16_t *ranges_mm, uint32_t now_ms) {
    autopilot->seq = lock->seq;
    if (!autopilot->sound) return;
    /* While the motors are off the pilot keeps no past, so it winds up no gears, and a fault waits for a person. */
    if (lock->state != RD_ARMED) {
        rdp_start(&autopilot->pilot, RD_MIN_RANGE_MM, true);
    } else if (lock->action == RD_STOP) {
        rdp_withhold(&autopilot->pilot);
    }
    autopilot->decision = rdp_decide(&autopilot->pilot, ranges_mm);
    if (runs_by_button(autopilot, lock)) {
        rd_interlock_follow(lock, autopilot->decision.usual, velocity_of(autopilot->decision), now_ms);
    }
}

void rd_autopilot_greet(const rd_autopilot *autopilot, rd_interlock *lock, uint16_t session) {
    /* A host that only watches does not interrupt the run. */
    if (runs_by_button(autopilot, lock) && session != RD_NO_SESSION) lock->session = session;
    rd_interlock_greet(lock, session);
}

void rd_autopilot_obey(rd_autopilot *autopilot, rd_interlock *lock, rd_command command, uint32_t now_ms) {
    autopilot->by_button = false;
    if (command.action != RD_STOP) {
        command.action = autopilot->decision.usual;
        command.velocity = velocity_of(autopilot->decision);
    }
    rd_interlock_obey(lock, &command, now_ms);
}
