#include "rd_interlock.h"

#include "rd_config.h"

#define HALF_WATCHDOG_SCANS (RD_WATCHDOG_MS * 500UL / RD_PERIOD_US)
#define MAX_LAG (HALF_WATCHDOG_SCANS < 1 ? 1 : HALF_WATCHDOG_SCANS > 250 ? 250 : HALF_WATCHDOG_SCANS)

static void halt(rd_interlock *lock, uint8_t state) {
    lock->state = state;
    lock->action = RD_STOP;
    lock->velocity = (rd_velocity){0, 0, 0};
}

static int16_t clamp(int16_t value, int16_t limit) {
    return (int16_t)(value > limit ? limit : value < -limit ? -limit : value);
}

static rd_velocity limited(rd_velocity wanted) {
    if (wanted.right_mm_s && RD_VEHICLE == RD_DIFFERENTIAL) {
        /* The bench mapping: it turns, as it cannot slide. */
        wanted.turn_mrad_s = wanted.right_mm_s > 0 ? INT16_MAX : -INT16_MAX;
        wanted.right_mm_s = 0;
    }
    return (rd_velocity){clamp(wanted.forward_mm_s, RD_MAX_FORWARD_MM_S), clamp(wanted.right_mm_s, RD_MAX_RIGHT_MM_S),
                         clamp(wanted.turn_mrad_s, RD_MAX_TURN_MRAD_S)};
}

void rd_interlock_init(rd_interlock *lock) {
    *lock = (rd_interlock){.session = RD_NO_SESSION};
    halt(lock, RD_IDLE);
}

void rd_interlock_next_scan(rd_interlock *lock) {
    lock->seq++;
    if (lock->answerable <= MAX_LAG) lock->answerable++;
}

/* Only a new session clears a latch, so nothing that an old one left in a buffer can. */
void rd_interlock_greet(rd_interlock *lock, uint16_t session) {
    if (session == RD_NO_SESSION || session == lock->session) return;
    lock->session = session;
    halt(lock, RD_IDLE);
}

void rd_interlock_watch(rd_interlock *lock, uint32_t now_ms) {
    /* Unsigned subtraction holds across a wrap of the clock. */
    if (lock->state == RD_ARMED && (uint32_t)(now_ms - lock->fed_ms) >= RD_WATCHDOG_MS) halt(lock, RD_TIMED_OUT);
}

void rd_interlock_obey(rd_interlock *lock, const rd_command *command, uint32_t now_ms) {
    const uint16_t lag = (uint16_t)(lock->seq - command->seq);
    const bool timely = command->session == lock->session && lock->session != RD_NO_SESSION && lag < lock->answerable;
    rd_interlock_watch(lock, now_ms);
    if (timely) lock->answerable = (uint8_t)lag;

    if (!command->arm) {
        halt(lock, lock->state == RD_ARMED ? RD_DISARMED : lock->state);
    } else if (timely) {
        rd_interlock_follow(lock, command->action, command->velocity, now_ms);
    } else if (command->action == RD_STOP) {
        halt(lock, lock->state);
    }
}

void rd_interlock_switch(rd_interlock *lock, bool on, uint32_t now_ms) {
    halt(lock, on ? RD_ARMED : RD_DISARMED);
    lock->fed_ms = now_ms;
}

void rd_interlock_follow(rd_interlock *lock, uint8_t action, rd_velocity velocity, uint32_t now_ms) {
    if (action == RD_STOP) {
        /* Only the first stop feeds the watchdog, so one that outlasts it latches. */
        if (lock->action != RD_STOP) lock->fed_ms = now_ms;
        halt(lock, lock->state);
    } else if (lock->state == RD_IDLE || lock->state == RD_ARMED) {
        lock->state = RD_ARMED;
        lock->action = action;
        lock->velocity = limited(velocity);
        lock->fed_ms = now_ms;
    }
}
