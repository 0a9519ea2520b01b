#include "rd_messages.h"

#include "rd_port.h"

#define VERSION 1
#define ARM 0xA5

enum { HELLO = 0x01, COMMAND, INFO = 0x81, SCAN, PONG, ODOMETRY = 0x85, DRIVE };

static const uint16_t angles_cdeg[] = RD_ANGLES_CDEG;
typedef char there_is_an_angle_for_each_channel[sizeof angles_cdeg / sizeof *angles_cdeg == RD_CHANNELS ? 1 : -1];

bool rd_parse_hello(const uint8_t *payload, rd_length length, uint16_t *session) {
    if (length != 4 || payload[0] != HELLO) return false;
    *session = payload[1] == VERSION ? rd_u16_at(payload + 2) : RD_NO_SESSION;
    return true;
}

bool rd_parse_command(const uint8_t *payload, rd_length length, rd_command *command) {
    if (length != 13 || payload[0] != COMMAND) return false;
    if ((payload[5] != 0 && payload[5] != ARM) || payload[6] > RD_STOP) return false;
    *command = (rd_command){
        .session = rd_u16_at(payload + 1),
        .seq = rd_u16_at(payload + 3),
        .arm = payload[5] == ARM,
        .action = payload[6],
        .velocity = {(int16_t)rd_u16_at(payload + 7), (int16_t)rd_u16_at(payload + 9),
                     (int16_t)rd_u16_at(payload + 11)},
    };
    return true;
}

bool rd_parse_request(const uint8_t *payload, rd_length length, uint8_t type, uint16_t *number) {
    if (length != 3 || payload[0] != type) return false;
    *number = rd_u16_at(payload + 1);
    return true;
}

void rd_begin_info(rd_writer *writer, uint16_t session) {
    rd_writer_begin(writer, INFO);
    rd_writer_u8(writer, VERSION);
    rd_writer_u16(writer, session);
    rd_writer_u8(writer, RD_VEHICLE);
    rd_writer_u8(writer, RD_MODE == RD_PROCESSOR); /* In lockstep. */
    rd_writer_u32(writer, RD_PERIOD_US);
    rd_writer_u16(writer, RD_REFRESH_MS);
    rd_writer_u16(writer, RD_WATCHDOG_MS);
    rd_writer_u16(writer, RD_MAX_FORWARD_MM_S);
    rd_writer_u16(writer, RD_MAX_RIGHT_MM_S);
    rd_writer_u16(writer, RD_MAX_TURN_MRAD_S);
    rd_writer_u16(writer, RD_MIN_RANGE_MM);
    rd_writer_u16(writer, RD_MAX_RANGE_MM);
    rd_writer_u16(writer, RD_CHANNELS);
    for (uint16_t k = 0; k < RD_CHANNELS; k++) rd_writer_u16(writer, angles_cdeg[k]);
}

void rd_write_scan(rd_writer *writer, const rd_interlock *lock, const uint16_t range_mm[RD_CHANNELS],
                   const uint32_t measured_ms[RD_CHANNELS], uint32_t now_ms) {
    rd_writer_begin(writer, SCAN);
    rd_writer_u16(writer, lock->session);
    rd_writer_u16(writer, lock->seq);
    rd_writer_u8(writer, lock->state);
    rd_writer_u8(writer, lock->action);
    rd_writer_u8(writer, 0); /* Only a virtual board has an outcome, and passes. */
    rd_writer_u16(writer, 0);
    for (uint16_t k = 0; k < RD_CHANNELS; k++) rd_writer_u16(writer, range_mm[k]);
    for (uint16_t k = 0; k < RD_CHANNELS; k++) {
        const uint32_t age_ms = now_ms - measured_ms[k];
        rd_writer_u8(writer, (uint8_t)((uint16_t)(age_ms < RD_OLDEST_MS ? age_ms : RD_OLDEST_MS) / RD_AGE_STEP_MS));
    }
    rd_writer_end(writer);
}

void rd_write_pong(rd_writer *writer, uint16_t token) {
    rd_writer_begin(writer, PONG);
    rd_writer_u16(writer, token);
    rd_writer_end(writer);
}

#if RD_ENCODERS
static uint32_t in_millimetres(int32_t place_um) { return (uint32_t)((place_um / 500 + (place_um < 0 ? -1 : 1)) / 2); }

void rd_write_odometry(rd_writer *writer, const rd_interlock *lock, const rd_odometry *odometry) {
    rd_writer_begin(writer, ODOMETRY);
    rd_writer_u16(writer, lock->session);
    rd_writer_u16(writer, lock->seq);
    rd_writer_u32(writer, in_millimetres(odometry->x_um));
    rd_writer_u32(writer, in_millimetres(odometry->y_um));
    rd_writer_u16(writer, (uint16_t)((odometry->yaw + 0x8000u) >> 16));
    rd_writer_u16(writer, (uint16_t)odometry->forward_mm_s);
    rd_writer_u16(writer, (uint16_t)odometry->yaw_mrad_s);
    rd_writer_end(writer);
}
#endif

#if RD_DUTIES && RD_MODE == RD_SENSOR
void rd_write_drive(rd_writer *writer, uint16_t session) {
    static const uint16_t start_duty[2] = RD_START_DUTIES, full_mm_s[2] = RD_FULL_SPEEDS_MM_S;
    static const uint8_t order[RD_CHANNELS] = RD_SENSOR_ORDER;
    rd_writer_begin(writer, DRIVE);
    rd_writer_u16(writer, session);
    rd_writer_u8(writer, RD_REVERSED);
    rd_writer_u8(writer, RD_ENCODERS);
    rd_writer_u32(writer, RD_UM_PER_256_COUNTS);
#ifdef RD_LOCK_RADIUS_MM
    rd_writer_u16(writer, RD_LOCK_RADIUS_MM);
    rd_writer_u16(writer, RD_STEER_CENTRE_US);
    rd_writer_u16(writer, RD_STEER_LOCK_US);
#else
    rd_writer_u16(writer, RD_TRACK_MM);
    rd_writer_u32(writer, 0);
#endif
    for (uint8_t side = 0; side < 2; side++) rd_writer_u16(writer, start_duty[side]);
    for (uint8_t side = 0; side < 2; side++) rd_writer_u16(writer, full_mm_s[side]);
    for (uint16_t k = 0; k < RD_CHANNELS; k++) rd_writer_u8(writer, order[k]);
    rd_writer_end(writer);
}
#endif
