/* The nearby points: recent returns, in the frame of the newest scan. */
#include "rdp_nearby.h"

#if RDP_STEERS
#define EACH_POINT(point) for (rdp_point *point = nearby->points; point != nearby->points + RDP_POINTS; point++)

static bool beyond_horizon(int32_t x, int32_t y) {
    return x > RDP_HORIZON || x < -RDP_HORIZON || y > RDP_HORIZON || y < -RDP_HORIZON;
}

static void shift(rdp_pose step, rdp_direction direction, int16_t *x, int16_t *y) {
    *x = (int16_t)(*x - step.x);
    *y = (int16_t)(*y - step.y);
    rdp_turn_to(direction, x, y);
}

void rdp_move_points(rdp_nearby *nearby, rdp_step moved) {
    const rdp_pose step = {moved.x, moved.y, (uint16_t)moved.yaw};
    const int32_t turned = rdp_most(moved.yaw, -moved.yaw);
    const int32_t ageing = nearby->repeats < RDP_REFRESH ? 1 + ((turned * RDP_DIZZY + 2048) >> 12) : 0;
    const rdp_direction direction = rdp_direction_of(step.heading);
    EACH_POINT(point) {
        if (!point->life) continue;
        shift(step, direction, &point->x, &point->y);
        point->life = (int16_t)(beyond_horizon(point->x, point->y) ? 0 : rdp_most(point->life - ageing, 0));
    }
    shift(step, direction, &nearby->anchor_x, &nearby->anchor_y);
    const int32_t lost = turned * RDP_TRAIL_MOST >> 13;
    nearby->trail = (int16_t)rdp_most(rdp_least((int32_t)nearby->trail + step.x, RDP_TRAIL_MOST) - lost, 0);
}

static void see_through(rdp_nearby *nearby, uint16_t channel, int16_t distance, int16_t doubt) {
    const rdp_beam beam = rdp_beam_of(channel);
    /* Most points lie outside the box round the beam, and that is far quicker to tell. */
    const int16_t end_x = rdp_along(distance, 0, beam.cos, 0), end_y = rdp_along(distance, 0, beam.sin, 0);
    const int16_t spare = (int16_t)(((int32_t)distance * RDP_SPREAD >> 8) + (RDP_MERGE >> 2) + 8);
    const int16_t back = (int16_t)(rdp_least(end_x, 0) - spare), front = (int16_t)(rdp_most(end_x, 0) + spare);
    const int16_t left = (int16_t)(rdp_least(end_y, 0) - spare), right = (int16_t)(rdp_most(end_y, 0) + spare);
    EACH_POINT(point) {
        if (!point->life) continue;
        const int16_t x = (int16_t)(point->x - beam.x), y = (int16_t)(point->y - beam.y);
        if (x < back || x > front || y < left || y > right) continue;
        const int16_t out = rdp_along(x, y, beam.cos, beam.sin);
        if (out <= 0 || out >= distance) continue;
        if (rdp_size(rdp_along(y, x, beam.cos, (int16_t)-beam.sin)) >
            ((int32_t)out * RDP_SPREAD >> 8) + (RDP_MERGE >> 2))
            continue;
        point->life = (int16_t)(point->life > doubt ? point->life - doubt : 0);
    }
}

/* The live point nearest to (x, y), by the greater of the two offsets, if that is at most `within`. */
static rdp_point *nearest(rdp_nearby *nearby, int16_t x, int16_t y, int16_t within) {
    rdp_point *best = 0;
    EACH_POINT(point) {
        const int16_t along = rdp_size((int16_t)(point->x - x));
        if (along > within || !point->life) continue;
        const int16_t across = rdp_size((int16_t)(point->y - y));
        if (across > within) continue;
        best = point;
        within = (int16_t)((along > across ? along : across) - 1);
    }
    return best;
}

static int16_t remoteness(int16_t x, int16_t y) { return (int16_t)(rdp_size((int16_t)(x - RDP_FOCUS)) + rdp_size(y)); }

/* The last unused point, or else the remotest if that is remoter than (x, y). */
static rdp_point *to_spare(rdp_nearby *nearby, int16_t x, int16_t y) {
    rdp_point *worst = 0;
    int16_t furthest = remoteness(x, y);
    for (rdp_point *point = nearby->points + RDP_POINTS; point != nearby->points;) {
        if (!(--point)->life) return point;
        const int16_t its = remoteness(point->x, point->y);
        if (its > furthest) worst = point, furthest = its;
    }
    return worst;
}

static void remember(rdp_nearby *nearby, const rdp_beam *beam, int16_t distance, int16_t cos, int16_t sin,
                     int16_t life) {
    const int16_t x = (int16_t)(beam->x + rdp_along(distance, 0, cos, 0));
    const int16_t y = (int16_t)(beam->y + rdp_along(distance, 0, sin, 0));
    if (beyond_horizon(x, y)) return;
    rdp_point *point = nearest(nearby, x, y, (int16_t)rdp_most(RDP_MERGE, (rdp_size(x) + rdp_size(y)) >> 4));
    if (point) {
        if (life > point->life) point->life = life;
        if (rdp_square(x) + rdp_square(y) <= rdp_square(point->x) + rdp_square(point->y)) point->x = x, point->y = y;
    } else if ((point = to_spare(nearby, x, y))) {
        *point = (rdp_point){x, y, life};
    }
}

static bool agrees(const rdp_echo *echo, int16_t distance) {
    const int32_t apart = distance - rdp_length(echo->heard_mm);
    return echo->age <= 3 * RDP_REFRESH && rdp_most(apart, -apart) <= RDP_LINK + (int32_t)RDP_TOP * echo->age;
}

static void add_return(rdp_nearby *nearby, const rdp_beam *beam, uint16_t channel, int16_t distance) {
    const bool borne_out = !nearby->scanned || RDP_TRUSTING || agrees(nearby->echoes + channel, distance) ||
                           agrees(nearby->echoes + beam->before, distance) ||
                           agrees(nearby->echoes + beam->after, distance) ||
                           nearest(nearby, (int16_t)(beam->x + rdp_along(distance, 0, beam->cos, 0)),
                                   (int16_t)(beam->y + rdp_along(distance, 0, beam->sin, 0)), RDP_LINK);
    if (!borne_out) return;
    remember(nearby, beam, distance, beam->cos, beam->sin, RDP_LIFE);
    if ((int32_t)distance * RDP_ARC >> 8 <= RDP_MERGE) return;
    const bool hemmed_in = nearby->lingered > RDP_DESPAIR && distance <= RDP_DEPTH >> 1;
    const int16_t foremost = hemmed_in ? beam->cos : INT16_MAX;
    if (beam->left_cos <= foremost) remember(nearby, beam, distance, beam->left_cos, beam->left_sin, RDP_LIFE);
    if (beam->right_cos <= foremost) remember(nearby, beam, distance, beam->right_cos, beam->right_sin, RDP_LIFE);
}

static bool is_held(const rdp_echo *echo, uint16_t reading_mm) {
    return reading_mm == echo->heard_mm && echo->age < RDP_REFRESH;
}

void rdp_take_scan(rdp_nearby *nearby, const uint16_t *readings_mm, uint16_t min_mm) {
    if (++nearby->phase == RDP_REFRESH) nearby->phase = 0;
    for (rdp_echo *echo = nearby->echoes; echo != nearby->echoes + RDP_CHANNELS; echo++) {
        if (echo->age < UINT8_MAX) echo->age++;
    }
    if (nearby->repeats) return;
    for (uint16_t channel = 0; channel < RDP_CHANNELS; channel++) {
        rdp_echo *echo = nearby->echoes + channel;
        const uint16_t reading_mm = readings_mm[channel];
        const bool clear = reading_mm == RDP_RANGE_MM;
        if (reading_mm == RDP_UNKNOWN || reading_mm <= min_mm || (clear ? nearby->phase : is_held(echo, reading_mm)))
            continue;
        const int16_t distance = (int16_t)rdp_least(rdp_length(reading_mm), 2 * RDP_HORIZON);
        const int16_t doubt = clear ? RDP_DOUBT_CLEAR : RDP_DOUBT;
        see_through(nearby, channel, (int16_t)(distance - RDP_MERGE - (distance >> 4)), doubt);
    }
    for (uint16_t channel = 0; channel < RDP_CHANNELS; channel++) {
        rdp_echo *echo = nearby->echoes + channel;
        const uint16_t reading_mm = readings_mm[channel];
        if (reading_mm >= RDP_RANGE_MM || is_held(echo, reading_mm)) continue;
        const rdp_beam beam = rdp_beam_of(channel);
        const int32_t distance = rdp_most(rdp_length(reading_mm), beam.touch);
        if (reading_mm == min_mm) {
            remember(nearby, &beam, beam.touch, beam.cos, beam.sin, RDP_REFRESH + 1);
        } else if (distance <= 2 * RDP_HORIZON) {
            add_return(nearby, &beam, channel, (int16_t)distance);
        }
        echo->heard_mm = reading_mm;
        echo->age = 0;
    }
    nearby->scanned = true;
}
#endif
