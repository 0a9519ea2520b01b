#include "rd_drive.h"

#if RD_DUTIES
#define LOOP_MS 20
#define LONGEST_STEP_MS 200
/* Making up the distance at this pace settles the speed quickly, with hardly any overshoot. */
#define CATCH_UP_MS (RD_LAG_MS > 150 ? 2L * RD_LAG_MS : 300L)
#define SILENT_UM (RD_UM_PER_256_COUNTS / 32 > 60000 ? RD_UM_PER_256_COUNTS / 32 : 60000)

static const int16_t start_duty[2] = RD_START_DUTIES, full_mm_s[2] = RD_FULL_SPEEDS_MM_S;

static int32_t size_of(int32_t value) { return value < 0 ? -value : value; }

static int32_t within(int32_t value, int32_t low, int32_t high) {
    return value < low ? low : value > high ? high : value;
}

static int16_t duty_of(const rd_drive *drive, uint8_t side) {
    const rd_wheel *wheel = &drive->wheels[side];
    int32_t speed_mm_s = size_of(wheel->target_mm_s);
    if (!speed_mm_s) return 0;
#if RD_ENCODERS
    speed_mm_s += wheel->behind_um / CATCH_UP_MS;
#endif
    const int32_t above_start = speed_mm_s * (RD_FULL_DUTY - start_duty[side]) / full_mm_s[side];
    const int16_t duty = (int16_t)within(start_duty[side] + above_start, 0, RD_FULL_DUTY);
    return (wheel->target_mm_s < 0) == (RD_REVERSED >> side & 1) ? duty : (int16_t)-duty;
}

static void apply(const rd_drive *drive) {
    rd_port_duties(duty_of(drive, 0), RD_VEHICLE == RD_BICYCLE ? drive->steering : duty_of(drive, 1));
}

#ifdef RD_LOCK_RADIUS_MM
void rd_drive_set(rd_drive *drive, rd_velocity velocity) {
    drive->wheels[0].target_mm_s = velocity.forward_mm_s;
    if (velocity.forward_mm_s) { /* At rest, the wheels stay as they point. */
        const int32_t share = (int32_t)velocity.turn_mrad_s * RD_LOCK_RADIUS_MM / velocity.forward_mm_s;
        drive->steering = (int16_t)within(RD_REVERSED & 2 ? -share : share, -RD_FULL_DUTY, RD_FULL_DUTY);
    }
    apply(drive);
}
#else
void rd_drive_set(rd_drive *drive, rd_velocity velocity) {
    const int32_t swing_mm_s = (int32_t)velocity.turn_mrad_s * RD_TRACK_MM / 2000;
    const int32_t outer_mm_s = size_of(velocity.forward_mm_s) + size_of(swing_mm_s);
    const int16_t most_mm_s = full_mm_s[0] < full_mm_s[1] ? full_mm_s[0] : full_mm_s[1];
    for (uint8_t side = 0; side < 2; side++) {
        const int32_t speed_mm_s = velocity.forward_mm_s + (side ? -swing_mm_s : swing_mm_s);
        /* If the outer wheel cannot go fast enough, both slow down, and the curve keeps its shape. */
        const int32_t able_mm_s = outer_mm_s > most_mm_s ? speed_mm_s * most_mm_s / outer_mm_s : speed_mm_s;
        drive->wheels[side].target_mm_s = (int16_t)able_mm_s;
    }
    apply(drive);
}
#endif

#if RD_ENCODERS
/* Returns how far the wheel has gone forward, in micrometres. */
static int32_t follow(rd_drive *drive, uint8_t side, int16_t step_ms) {
    rd_wheel *wheel = &drive->wheels[side];
    const int16_t counts = rd_port_counts(side);
    const int32_t moved_um = (size_of(counts) * RD_UM_PER_256_COUNTS + 128) >> 8;
    wheel->expected_um_s += (wheel->target_mm_s * 1000L - wheel->expected_um_s) / (RD_LAG_MS + step_ms) * step_ms;
    const int32_t expected_um = size_of(wheel->expected_um_s) / 10 * step_ms / 100;
    if (expected_um > step_ms) wheel->backwards = wheel->expected_um_s < 0;

    /* The loop goes by sizes alone, so an encoder that is wired backwards cannot make it run away. */
    if (wheel->target_mm_s) {
        const int32_t most_um = full_mm_s[side] / 3 * CATCH_UP_MS;
        wheel->behind_um = within(wheel->behind_um + expected_um - moved_um, -most_um, most_um);
    }
    /* Nor can one that has come loose: while it is silent, the loop is off. */
    wheel->silent_um = counts ? 0 : within(wheel->silent_um + expected_um, 0, SILENT_UM);
    if (drive->open_loop || wheel->silent_um == SILENT_UM) wheel->behind_um = 0;

    const bool backwards =
        RD_ENCODERS == RD_QUADRATURE ? (counts < 0) != (RD_REVERSED >> (2 + side) & 1) : wheel->backwards;
    return backwards ? -moved_um : moved_um;
}

void rd_drive_poll(rd_drive *drive, uint32_t now_ms) {
    const uint32_t waited_ms = now_ms - drive->counted_ms;
    if (waited_ms < LOOP_MS) return;
    const int16_t step_ms = (int16_t)(waited_ms < LONGEST_STEP_MS ? waited_ms : LONGEST_STEP_MS);
    drive->counted_ms = now_ms;
    const int32_t left_um = follow(drive, 0, step_ms), right_um = follow(drive, 1, step_ms);
    rd_odometry_move(&drive->odometry, left_um, right_um, step_ms);
    apply(drive);
}
#endif
#endif
