/* Frames: 0x00, COBS(payload, CRC-16), 0x00. Both directions work a byte at a time. */
#ifndef RD_FRAME_H
#define RD_FRAME_H

#include <stdbool.h>
#include <stdint.h>

#include "rd_config.h"

#define RD_MAX_RECEIVED 13                 /* The longest payload that a host sends: a command. */
#define RD_MAX_SENT (25 + 3 * RD_CHANNELS) /* Enough for a description, and for a scan. */

/* All zeros is a reader that is ready for use. */
typedef struct {
    uint8_t bytes[RD_MAX_RECEIVED + 2];
    uint8_t length;
    uint8_t block_left; /* Bytes until the next COBS code. */
    bool started;
    bool too_long;
} rd_reader;

typedef struct {
    uint8_t bytes[RD_MAX_SENT + RD_MAX_SENT / 254 + 6];
    uint16_t length;
    uint16_t code_at;
    uint16_t crc;
} rd_writer;

/* Returns the length of the payload in reader->bytes when `byte` ends a sound frame, and otherwise 0. */
uint8_t rd_reader_feed(rd_reader *reader, uint8_t byte);

void rd_writer_begin(rd_writer *writer, uint8_t type);
void rd_writer_u8(rd_writer *writer, uint8_t value);
void rd_writer_u16(rd_writer *writer, uint16_t value);
void rd_writer_end(rd_writer *writer);

#endif
