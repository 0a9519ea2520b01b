/* Processor in the loop: a host's simulator sends the ranges, and the board answers with its decision.
 * It uses only rd_port_read, rd_port_write and rd_port_now_us, so nothing that a host sends can reach a motor. */
#ifndef RD_PROCESSOR_H
#define RD_PROCESSOR_H

#include "rd_frame.h"
#include "rd_port.h"
#include "rdp_policy.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    rdp_pilot pilot;
    rdp_decision decision;
    uint32_t decision_us;
    uint16_t session;
    uint16_t seq; /* Of the last query, if `has_decided`. */
    bool has_decided;
    bool sound;

    rd_reader reader;
    rd_writer writer;
    uint16_t written;
} rd_processor;

void rd_processor_init(rd_processor *processor);

/* Returns false if there is nothing to do until another byte arrives. */
bool rd_processor_poll(rd_processor *processor);

#ifdef __cplusplus
}
#endif

#endif
