/* The network's inputs `points`, `motion`, `travel`, `glance` and `goal`. */
#include "rdp_nearby.h"

#if RDP_STEERS
#define SIGNED_FULL 127

#if RDP_FLOAT32
#define LEVEL(whole) ((float)(whole) / 255)
#define SIGNED_LEVEL(whole) ((float)(whole) / SIGNED_FULL)
#else
#define LEVEL(whole) ((rdp_level)(whole))
#define SIGNED_LEVEL(whole) ((rdp_level)((whole) + 128))
#endif

static inline int16_t share(int32_t value, int32_t top) {
    return (int16_t)rdp_least(rdp_most(rdp_divide(SIGNED_FULL * value, top), -SIGNED_FULL), SIGNED_FULL);
}

#if RDP_SECTORS || RDP_HAS_GOAL
static uint16_t root(uint32_t square) {
    uint16_t found = 0;
    for (uint16_t bit = 1u << (RDP_HAS_GOAL ? 15 : 13); bit; bit >>= 1) {
        if ((uint32_t)(uint16_t)(found | bit) * (uint16_t)(found | bit) <= square) found |= bit;
    }
    return found;
}
#endif

#if RDP_SECTORS
static uint16_t sector_of(int16_t x, int16_t y) {
    uint16_t low = 0, high = RDP_SECTORS / 2;
    while (low < high) {
        const uint16_t middle = (uint16_t)((low + high) >> 1);
        if ((int32_t)rdp_size(y) * rdp_read_i16(rdp_edges[middle]) > (int32_t)x * rdp_read_i16(rdp_edges[middle] + 1)) {
            low = (uint16_t)(middle + 1);
        } else {
            high = middle;
        }
    }
    return (uint16_t)(y >= 0 || low == 0 ? low : RDP_SECTORS - low);
}

static void pool(const rdp_nearby *nearby, rdp_level *pooled) {
    const int32_t rim = rdp_least(RDP_HALF_LENGTH, RDP_HALF_WIDTH) + RDP_DEPTH;
    uint32_t squares[RDP_SECTORS];
    for (uint16_t sector = 0; sector < RDP_SECTORS; sector++) squares[sector] = (uint32_t)(rim * rim);
    for (const rdp_point *point = nearby->points; point != nearby->points + RDP_POINTS; point++) {
        if (!point->life) continue;
        const uint32_t square = (uint32_t)(rdp_square(point->x) + rdp_square(point->y));
        uint32_t *least = squares + sector_of(point->x, point->y);
        if (square < *least) *least = square;
    }
    for (uint16_t sector = 0; sector < RDP_SECTORS; sector++) {
        const uint16_t closeness = (uint16_t)rdp_least((rim - root(squares[sector])) * RDP_PER_DEPTH >> 16, 255);
        pooled[sector] = LEVEL((closeness * closeness + 255u) >> 8);
    }
}
#endif

#if RDP_HAS_MOTION
static void sense_motion(rdp_nearby *nearby, rdp_step moved, rdp_level *motion) {
    const int16_t turning = share(moved.yaw, RDP_TOP_TURN);
    nearby->mean_turn = (int16_t)(nearby->mean_turn + rdp_divide(16 * turning - nearby->mean_turn, 16));
    motion[0] = SIGNED_LEVEL(share(moved.x, RDP_TOP));
    motion[1] = SIGNED_LEVEL(turning);
    motion[2] = SIGNED_LEVEL(share(nearby->queue[0].forward, RDP_TOP));
    motion[3] = SIGNED_LEVEL(share(rdp_yaw(nearby->queue[0]), RDP_TOP_TURN));
    motion[4] = SIGNED_LEVEL(rdp_divide(nearby->mean_turn, 16));
}
#endif

#if RDP_HAS_TRAVEL
static void average_travel(rdp_nearby *nearby, rdp_step moved, rdp_level *travel) {
    const rdp_direction direction = rdp_direction_of((uint16_t)moved.yaw);
    const int32_t speed = 128L * share(moved.x, RDP_TOP);
    for (uint8_t k = 0; k < RDP_SPANS; k++) {
        int16_t *mean = nearby->means[k];
        const int16_t span = rdp_read_i16(rdp_spans + k);
        rdp_turn_to(direction, mean, mean + 1);
        mean[0] = (int16_t)(mean[0] + rdp_divide(speed - mean[0], span));
        mean[1] = (int16_t)(mean[1] - rdp_divide(mean[1], span));
        *travel++ = SIGNED_LEVEL(share(mean[0], 128 * SIGNED_FULL));
        *travel++ = SIGNED_LEVEL(share(mean[1], 128 * SIGNED_FULL));
    }
}
#endif

#if RDP_HAS_GLANCE
static void show_glance(const rdp_nearby *nearby, rdp_level *glance) {
    glance[0] = SIGNED_LEVEL(share(nearby->unswept, rdp_most(RDP_GLANCE, 1)));
    glance[1] = SIGNED_LEVEL(share(nearby->swung, RDP_SWEEP));
    glance[2] = SIGNED_LEVEL(SIGNED_FULL * nearby->last_side);
}
#endif

#if RDP_HAS_GOAL
uint16_t rdp_length_of(int16_t x, int16_t y) { return root((uint32_t)rdp_square(x) + (uint32_t)rdp_square(y)); }

void rdp_show_goal(const rdp_lead *lead, rdp_level *goal) {
    for (uint8_t k = 0; k < 2; k++) {
        const int16_t *aim = lead->aims[k];
        const int32_t length = rdp_most(rdp_length_of(aim[0], aim[1]), 1);
        *goal++ = SIGNED_LEVEL(share(aim[0], length));
        *goal++ = SIGNED_LEVEL(share(aim[1], length));
    }
    *goal++ = SIGNED_LEVEL(share(rdp_most((int32_t)RDP_GOAL_MM - lead->left_mm, 0), RDP_GOAL_MM));
    *goal = SIGNED_LEVEL(lead->routed ? SIGNED_FULL : 0);
}
#endif

void rdp_fill_inputs(rdp_nearby *nearby, rdp_step moved, rdp_level *inputs) {
    (void)nearby, (void)moved, (void)inputs;
#if RDP_SECTORS
    pool(nearby, inputs + RDP_POINTS_AT);
#endif
#if RDP_HAS_MOTION
    sense_motion(nearby, moved, inputs + RDP_MOTION_AT);
#endif
#if RDP_HAS_TRAVEL
    average_travel(nearby, moved, inputs + RDP_TRAVEL_AT);
#endif
#if RDP_HAS_GLANCE
    show_glance(nearby, inputs + RDP_GLANCE_AT);
#endif
}
#endif
