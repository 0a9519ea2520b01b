/* Glances: short, sharp turns that sweep sparse beams over the gaps between them. */
#include "rdp_nearby.h"

#if RDP_STEERS
void rdp_note_glance(rdp_nearby *nearby) {
    const rdp_move commanded = nearby->queue[0];
    if (commanded.turn) nearby->last_side = commanded.turn > 0 ? 1 : -1;
    nearby->quiet = true;
    for (const rdp_echo *echo = nearby->echoes; echo != nearby->echoes + RDP_CHANNELS; echo++) {
        if (echo->age < rdp_least(RDP_LIFE, UINT8_MAX)) nearby->quiet = false;
    }
    if (!RDP_GLANCE) return;
    const int32_t way = rdp_size(commanded.forward);
    if (!nearby->quiet) nearby->unswept = (int16_t)rdp_least(nearby->unswept + way, 2 * RDP_GLANCE);
    const int32_t undone = way * RDP_BEND >> 8;
    int32_t swung = (int32_t)nearby->swung + commanded.turn;
    swung -= rdp_least(rdp_most(swung, -undone), undone);
    if (rdp_most(swung, -swung) > RDP_SWEEP) swung = nearby->unswept = 0;
    nearby->swung = (int16_t)swung;
}

bool rdp_puts_off_glance(const rdp_nearby *nearby, rdp_move move) {
    const bool sweeps = rdp_size(move.turn) > RDP_TOP_TURN / 2 && (int32_t)move.turn * nearby->swung >= 0;
    return nearby->unswept > RDP_GLANCE && move.forward > 0 && !sweeps;
}
#endif
