/* The fields of each message. A parser returns false, and changes nothing, for a payload that is not its own. */
#ifndef RD_MESSAGES_H
#define RD_MESSAGES_H

#include "rd_frame.h"
#include "rd_interlock.h"
#include "rd_odometry.h"

#define RD_AGE_STEP_MS 10u
#define RD_OLDEST_MS (255 * RD_AGE_STEP_MS)

static inline uint16_t rd_u16_at(const uint8_t *bytes) { return (uint16_t)(bytes[0] | (uint16_t)bytes[1] << 8); }

/* A greeting in another version of the protocol gives RD_NO_SESSION. */
bool rd_parse_hello(const uint8_t *payload, rd_length length, uint16_t *session);
bool rd_parse_command(const uint8_t *payload, rd_length length, rd_command *command);

/* The messages whose only field is one number. */
enum { RD_PING = 0x03, RD_ASK_ODOMETRY = 0x05, RD_ASK_DRIVE };
bool rd_parse_request(const uint8_t *payload, rd_length length, uint8_t type, uint16_t *number);

/* Leaves the frame open, since a board that holds a policy has more to say. */
void rd_begin_info(rd_writer *writer, uint16_t session);
void rd_write_scan(rd_writer *writer, const rd_interlock *lock, const uint16_t range_mm[RD_CHANNELS],
                   const uint32_t measured_ms[RD_CHANNELS], uint32_t now_ms);
void rd_write_pong(rd_writer *writer, uint16_t token);
void rd_write_odometry(rd_writer *writer, const rd_interlock *lock, const rd_odometry *odometry);
void rd_write_drive(rd_writer *writer, uint16_t session);

#endif
