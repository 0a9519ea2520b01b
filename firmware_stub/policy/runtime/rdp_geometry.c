/* Turning and moving in whole numbers, and how the motors follow a command. */
#include "rdp_nearby.h"

#if RDP_STEERS
static int16_t sine(uint16_t angle) {
    const int16_t low = rdp_read_i16(rdp_sines + (angle >> 8)), high = rdp_read_i16(rdp_sines + (angle >> 8) + 1);
    return (int16_t)(low + (((int32_t)(high - low) * (uint8_t)angle + 128) >> 8));
}

rdp_direction rdp_direction_of(uint16_t angle) {
    return (rdp_direction){sine((uint16_t)(angle + RDP_TURN / 4)), sine(angle)};
}

int16_t rdp_along(int16_t x, int16_t y, int16_t cos, int16_t sin) {
    /* A shift by 14, done as one by 2 and one by 16, since an AVR shifts bit by bit except by whole bytes. */
    return (int16_t)((uint32_t)((int32_t)x * cos + (int32_t)y * sin + 0x2000) << 2 >> 16);
}

void rdp_turn_to(rdp_direction direction, int16_t *x, int16_t *y) {
    const int16_t ahead = rdp_along(*x, *y, direction.cos, direction.sin);
    *y = rdp_along(*y, *x, direction.cos, (int16_t)-direction.sin);
    *x = ahead;
}

static int16_t approach(int16_t value, int16_t target, int16_t blend, int16_t most) {
    const int32_t apart = target > value ? (int32_t)target - value : (int32_t)value - target;
    const int32_t step = rdp_least((apart * blend + 255) >> 8, most);
    return (int16_t)(target > value ? value + step : value - step);
}

rdp_move rdp_follow(rdp_move motors, rdp_move move) {
    motors.forward = approach(motors.forward, move.forward, RDP_BLEND, RDP_ACCEL);
    if (!RDP_BICYCLE || move.forward) {
        motors.turn = approach(motors.turn, move.turn, RDP_BICYCLE ? 256 : RDP_BLEND, RDP_TURN_ACCEL);
    }
    return motors;
}

int32_t rdp_yaw(rdp_move motors) {
    return RDP_BICYCLE ? ((int32_t)motors.forward * motors.turn + 128) >> 8 : motors.turn;
}

void rdp_advance(rdp_pose *pose, rdp_move motors) {
    const int32_t yaw = rdp_yaw(motors);
    const rdp_direction chord = rdp_direction_of((uint16_t)(pose->heading + (yaw >> 1)));
    const int16_t sideways = (int16_t)((yaw * RDP_PIVOT + 32768) >> 16);
    pose->x = (int16_t)(pose->x + rdp_along(motors.forward, sideways, chord.cos, (int16_t)-chord.sin));
    pose->y = (int16_t)(pose->y + rdp_along(motors.forward, sideways, chord.sin, chord.cos));
    pose->heading = (uint16_t)(pose->heading + yaw);
}

rdp_beam rdp_beam_of(uint16_t channel) {
    union {
        rdp_beam beam;
        int16_t fields[RDP_BEAM_FIELDS];
    } copy;
    for (uint8_t field = 0; field < RDP_BEAM_FIELDS; field++)
        copy.fields[field] = rdp_read_i16(&rdp_beams[channel][field]);
    return copy.beam;
}

rdp_move rdp_move_of(uint16_t row) {
    return (rdp_move){rdp_read_i16(rdp_moves[row]), rdp_read_i16(rdp_moves[row] + 1)};
}
#endif
