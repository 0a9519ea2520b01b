#include "rd_autopilot.h"

#include "rd_config.h"
#include "rdp_tables.h"

#define DEBOUNCE_MS 30

static bool runs_by_button(const rd_autopilot *autopilot, const rd_interlock *lock) {
    return autopilot->by_button && lock->state == RD_ARMED;
}

static rd_velocity velocity_of(rdp_decision decision) {
    return (rd_velocity){decision.forward_mm_s, decision.right_mm_s, decision.turn_mrad_s};
}

#if RDP_HAS_GOAL
static const int32_t goals_mm[] RDP_FLASH = RD_GOALS_MM;

static void set_out(rd_autopilot *autopilot) {
    const int32_t *goal = goals_mm + 2 * autopilot->reached;
    rdp_go_to(&autopilot->pilot, rdp_read_i32(goal), rdp_read_i32(goal + 1));
}

static void locate(rd_autopilot *autopilot, bool afresh) {
#if RD_ENCODERS
    rd_odometry *odometry = autopilot->odometry;
    if (afresh) odometry->x_um = odometry->y_um = 0, odometry->yaw = 0;
    rdp_locate(&autopilot->pilot, &(rdp_place){odometry->x_um, odometry->y_um, (uint16_t)(odometry->yaw >> 16)});
    rdp_note_speed(&autopilot->pilot, odometry->forward_mm_s);
#else
    (void)afresh;
    rdp_locate(&autopilot->pilot, 0);
#endif
}

/* The last goal disarms the board. Any other end is a stop, which the watchdog latches. */
static rdp_decision follow_route(rd_autopilot *autopilot, rd_interlock *lock, const uint16_t *ranges_mm) {
    const bool afresh = !autopilot->pilot.guide.located; /* The pilot has just been started. */
    if (afresh) autopilot->reached = 0, set_out(autopilot);
    locate(autopilot, afresh);
    rdp_decision decision = rdp_decide(&autopilot->pilot, ranges_mm);
    if (autopilot->pilot.guide.trip != RDP_ARRIVED) return decision;
    if (autopilot->reached + 1 < RD_GOALS) {
        autopilot->reached++, set_out(autopilot);
        if (rdp_status(&autopilot->pilot) == RDP_DRIVING) decision.usual = RD_HOLD; /* A pause, and no stop. */
    } else if (lock->state == RD_ARMED) {
        rd_interlock_switch(lock, false, lock->fed_ms);
    }
    return decision;
}
#endif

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
#if RDP_HAS_GOAL
    autopilot->decision = follow_route(autopilot, lock, ranges_mm);
#else
    autopilot->decision = rdp_decide(&autopilot->pilot, ranges_mm);
#endif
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
