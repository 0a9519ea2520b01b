/* What both modes that hold a policy share: telling the host which policy that is. */
#ifndef RD_ONBOARD_H
#define RD_ONBOARD_H

#include "rd_messages.h"
#include "rdp_policy.h"

#if RD_CHANNELS != RDP_CHANNELS || RD_PERIOD_US != RDP_PERIOD_US
#error "The policy was trained for its own channels and period. Train another rather than change them in rd_config.h."
#endif

/* The board's description, with the policy's added. `sound` is the result of the self-check. */
static inline void rd_write_onboard_info(rd_writer *writer, uint16_t session, bool sound) {
    rd_begin_info(writer, session);
    rd_writer_u8(writer, RD_MODE);
    rd_writer_u8(writer, sound);
    rd_writer_u8(writer, RDP_FLOAT32);
    rd_writer_u32(writer, RDP_POLICY_ID);
    rd_writer_u32(writer, RDP_WEIGHTS_ID);
    rd_writer_end(writer);
}

#endif
