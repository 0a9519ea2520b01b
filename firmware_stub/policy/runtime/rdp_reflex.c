/* The reflex: take the best-ranked action that the body can begin, and then brake from, without touching a point. */
#include "rdp_nearby.h"

#if RDP_STEERS
#define NONE (-1)

/* The points, in the frame that the commands still on their way lead to. */
typedef struct {
    struct {
        int16_t x, y;
    } near[RDP_POINTS], *end;
    rdp_move motors;
    int16_t margin, trail;
} scene;

static int32_t gap(int16_t x, int16_t y) {
    if (RDP_ROUND) return rdp_square(x) + rdp_square(y);
    return rdp_most(rdp_size(x) - RDP_HALF_LENGTH, rdp_size(y) - RDP_HALF_WIDTH);
}

static void gather(scene *seen, const rdp_nearby *nearby) {
    rdp_pose pose = {0, 0, 0};
    seen->motors = nearby->motors;
    for (int16_t age = RDP_DELAY - 1; age >= 0; age--) {
        seen->motors = rdp_follow(seen->motors, nearby->queue[age]);
        rdp_advance(&pose, seen->motors);
    }
    const rdp_direction direction = rdp_direction_of(pose.heading);
    seen->end = seen->near;
    for (const rdp_point *point = nearby->points; point != nearby->points + RDP_POINTS; point++) {
        if (!point->life) continue;
        seen->end->x = (int16_t)(point->x - pose.x);
        seen->end->y = (int16_t)(point->y - pose.y);
        rdp_turn_to(direction, &seen->end->x, &seen->end->y);
        seen->end++;
    }
}

static bool touches(const scene *seen, rdp_pose pose, int16_t margin) {
    const rdp_direction direction = RDP_ROUND ? (rdp_direction){0, 0} : rdp_direction_of(pose.heading);
    /* No point further off than this, along either axis, can be within the margin. */
    const int32_t outer = (int32_t)RDP_HALF_WIDTH + margin + (RDP_ROUND ? 0 : RDP_HALF_LENGTH + margin);
    const int16_t reach = (int16_t)rdp_least(outer, INT16_MAX);
    for (uint8_t k = 0; k != seen->end - seen->near; k++) {
        int16_t x = (int16_t)(seen->near[k].x - pose.x), y = (int16_t)(seen->near[k].y - pose.y);
        if (rdp_size(x) > reach || rdp_size(y) > reach) continue;
        if (!RDP_ROUND) rdp_turn_to(direction, &x, &y);
        const int32_t now = gap(x, y);
        if (now < (RDP_ROUND ? rdp_square(reach) : margin) && now < gap(seen->near[k].x, seen->near[k].y) - !RDP_ROUND)
            return true;
    }
    return false;
}

static bool is_safe(const scene *seen, rdp_move move, int16_t hold) {
    if (move.forward > RDP_FASTEST) return false;
    if (move.forward < 0 && !RDP_SEES_BEHIND && seen->trail < -(int32_t)move.forward * hold) return false;
    rdp_pose pose = {0, 0, 0};
    rdp_move motors = seen->motors;
    const int32_t unseen = (int32_t)rdp_size(motors.forward) * (RDP_DELAY + RDP_REFRESH - 1);
    int32_t way = 0;
    for (int16_t period = 1, periods = hold; period <= periods; period++) {
        if (period <= hold) motors = rdp_follow(motors, move);
        if (period == hold) periods = (int16_t)(periods + RDP_COAST + (rdp_size(motors.forward) >> 1) / RDP_ACCEL);
        rdp_advance(&pose, motors);
        if ((way += rdp_size(motors.forward)) > RDP_HORIZON) break;
        const int32_t square = hold <= RDP_LOOK ? rdp_square((int16_t)rdp_least(unseen + way, RDP_HORIZON)) : 0;
        const int32_t strayed = rdp_least((square >> 10) * RDP_STRAY >> 14, RDP_HORIZON >> 2);
        if (touches(seen, pose, (int16_t)(seen->margin + strayed))) return false;
    }
    return true;
}

/* With no scores, the ranking is that for driving straight on. */
static rdp_score score_of(const rdp_score *scores, int16_t action) {
    return scores ? scores[action] : (rdp_score)rdp_read_i16(rdp_onward + action);
}

static int16_t next_best(const rdp_score *scores, int16_t after) {
    int16_t best = NONE;
    for (int16_t action = 0; action < RDP_ACTIONS; action++) {
        const rdp_score score = score_of(scores, action);
        if (after != NONE && (action > after ? score > score_of(scores, after) : score >= score_of(scores, after)))
            continue;
        if (best == NONE || score > score_of(scores, best)) best = action;
    }
    return best;
}

static int16_t steer(const rdp_nearby *nearby, const scene *seen, uint16_t first, const rdp_score *scores) {
    for (uint8_t patient = 0; patient < 2; patient++) {
        for (int16_t action = next_best(scores, NONE); action != NONE; action = next_best(scores, action)) {
            const rdp_move move = rdp_move_of((uint16_t)(first + action));
            const int16_t hold = patient ? RDP_FIRM : RDP_LOOK;
            if (move.forward == 0 && move.turn * nearby->side < 0) continue;
            if (move.forward <= 0 && nearby->lingered > RDP_PATIENCE) continue;
            if (RDP_GLANCE && hold == RDP_LOOK && rdp_puts_off_glance(nearby, move)) continue;
            if (is_safe(seen, move, hold)) return action;
        }
    }
    return NONE;
}

static int8_t freer_side(const scene *seen) {
    int8_t side = 1;
    int32_t least = 1L << 30;
    for (uint8_t k = 0; k != seen->end - seen->near; k++) {
        const int32_t its = seen->near[k].x + 4 * rdp_most(rdp_size(seen->near[k].y) - RDP_HALF_WIDTH, 0);
        if (seen->near[k].x > 0 && its < least) side = seen->near[k].y > 0 ? -1 : 1, least = its;
    }
    return side;
}

static int16_t manoeuvre(rdp_nearby *nearby, const scene *seen) {
#if RDP_MANOEUVRES
    for (int8_t attempt = 0; attempt < 2 * RDP_MANOEUVRES; attempt++) {
        const int8_t side = (int8_t)(attempt < RDP_MANOEUVRES ? nearby->side : -nearby->side);
        const int8_t which = (int8_t)((nearby->manoeuvre + attempt) % RDP_MANOEUVRES);
        const int16_t row = (int16_t)(RDP_CREEP + 1 + 2 * which + (side > 0));
        const rdp_move move = rdp_move_of((uint16_t)row);
        if (!is_safe(seen, move, RDP_FIRM)) continue;
        const int32_t yaw = rdp_yaw(move);
        nearby->side = side;
        nearby->manoeuvre = which;
        nearby->tried = (int16_t)rdp_least(nearby->tried + (rdp_most(yaw, -yaw) >> 4), RDP_TURN / 4);
        return row;
    }
#endif
    (void)nearby, (void)seen;
    return NONE;
}

static void mind_progress(rdp_nearby *nearby) {
    const int16_t leash = (int16_t)(++nearby->lingered > RDP_PATIENCE ? 2 * RDP_LEASH : RDP_LEASH);
    if (rdp_square(nearby->anchor_x) + rdp_square(nearby->anchor_y) > rdp_square(leash)) {
        nearby->anchor_x = nearby->anchor_y = nearby->lingered = 0;
    }
    if (nearby->lingered == (int32_t)8 * RDP_PATIENCE) nearby->lingered = RDP_PATIENCE >> 2;
}

uint16_t rdp_filter(rdp_nearby *nearby, const rdp_score *scores, uint16_t first, uint16_t min_mm, uint8_t *did) {
    scene seen;
    gather(&seen, nearby);
    mind_progress(nearby);
    const bool escaping = nearby->lingered > RDP_PATIENCE;
    const int32_t blind = rdp_least(rdp_length(min_mm) - RDP_EDGE, RDP_HORIZON);
    seen.margin = (int16_t)rdp_most(nearby->lingered > RDP_DESPAIR ? RDP_MARGIN >> 1 : RDP_MARGIN, blind);
    seen.trail = nearby->trail;
    *did = RDP_HALTED;
    if (nearby->manoeuvre != NONE) {
        const int16_t way = (int16_t)rdp_most((escaping ? RDP_WAY_OUT : RDP_WAY) >> (nearby->tried >> 12), RDP_LOOK);
        if (!is_safe(&seen, rdp_move_of(RDP_CREEP), way)) {
            const int16_t row = manoeuvre(nearby, &seen);
            if (row == NONE) return (uint16_t)(first + RDP_STOP);
            *did = rdp_move_of((uint16_t)row).forward < 0 ? RDP_BACKING : RDP_TURNING;
            return (uint16_t)row;
        }
        nearby->manoeuvre = NONE;
    }
    const bool straight_on = nearby->lingered > RDP_LEEWAY || (RDP_HOLDS_COURSE && nearby->quiet);
    const int16_t action = steer(nearby, &seen, first, straight_on ? 0 : scores);
    const rdp_move move = rdp_move_of((uint16_t)(first + (action == NONE ? RDP_STOP : action)));
    if (action == NONE) {
        if (RDP_MANOEUVRES) {
            nearby->manoeuvre = 0;
            if (!escaping) nearby->tried = 0;
            if (!nearby->side) nearby->side = freer_side(&seen);
        }
        return (uint16_t)(first + RDP_STOP);
    }
    if (move.forward == 0 && move.turn) {
        nearby->side = move.turn > 0 ? 1 : -1;
    } else if (move.forward && (!escaping || (RDP_ROUND && nearby->trail > 2 * RDP_MERGE))) {
        nearby->side = 0;
    }
    *did = action == next_best(scores, NONE) ? RDP_FOLLOWED : escaping ? RDP_ESCAPING : RDP_STEERED;
    return (uint16_t)(first + action);
}
#endif
