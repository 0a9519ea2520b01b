/* What the motors may do: arming, late commands, limits and the watchdog. Python's Interlock is its twin. */
#ifndef RD_INTERLOCK_H
#define RD_INTERLOCK_H

#include <stdbool.h>
#include <stdint.h>

#define RD_NO_SESSION 0

enum { RD_FASTER, RD_SLOWER, RD_LEFT, RD_RIGHT, RD_HOLD, RD_STOP };
enum { RD_IDLE, RD_ARMED, RD_TIMED_OUT, RD_DISARMED };
enum { RD_SLIDER, RD_DIFFERENTIAL, RD_BICYCLE };

typedef struct {
    int16_t forward_mm_s;
    int16_t right_mm_s;
    int16_t turn_mrad_s; /* Clockwise. */
} rd_velocity;

typedef struct {
    uint16_t session;
    uint16_t seq; /* Of the scan that it answers. */
    bool arm;
    uint8_t action;
    rd_velocity velocity;
} rd_command;

typedef struct {
    uint16_t session;
    uint16_t seq;       /* Of the newest scan. */
    uint8_t answerable; /* How many of the newest scans may still be answered. */
    uint8_t state;
    uint8_t action;
    rd_velocity velocity;
    uint32_t fed_ms;
} rd_interlock;

void rd_interlock_init(rd_interlock *lock);
void rd_interlock_next_scan(rd_interlock *lock);
void rd_interlock_greet(rd_interlock *lock, uint16_t session);
void rd_interlock_watch(rd_interlock *lock, uint32_t now_ms);
void rd_interlock_obey(rd_interlock *lock, const rd_command *command, uint32_t now_ms);

/* For a board that decides for itself: arming or disarming by hand, and a decision of its own. */
void rd_interlock_switch(rd_interlock *lock, bool on, uint32_t now_ms);
void rd_interlock_follow(rd_interlock *lock, uint8_t action, rd_velocity velocity, uint32_t now_ms);

#endif
