/* Frames: 0x00, COBS(payload, CRC-16), 0x00. Both directions work a byte at a time. */
#ifndef RD_FRAME_H
#define RD_FRAME_H

#include <stdbool.h>
#include <stdint.h>

#include "rd_config.h"

/* The modes. rd_config.h chooses one of the last two for a board that holds a policy. */
#define RD_SENSOR 0
#define RD_STANDALONE 1
#define RD_PROCESSOR 2
#ifndef RD_MODE
#define RD_MODE RD_SENSOR
#endif

#define RD_MAX_RECEIVED (RD_MODE == RD_PROCESSOR ? 6 + 2 * RD_CHANNELS : 13) /* A query, or a command. */
#define RD_MAX_SENT (36 + 3 * RD_CHANNELS) /* Enough for any message. */

#if RD_MAX_RECEIVED + 2 < 256
typedef uint8_t rd_length;
#else
typedef uint16_t rd_length;
#endif

/* All zeros is a reader that is ready for use. */
typedef struct {
    uint8_t bytes[RD_MAX_RECEIVED + 2];
    rd_length length;
    uint8_t block_left; /* Bytes until the next COBS code. */
    bool owes_zero;     /* The block in hand ends in a zero, unless it is the last. */
    bool too_long;
} rd_reader;

typedef struct {
    uint8_t bytes[RD_MAX_SENT + RD_MAX_SENT / 254 + 6];
    uint16_t length;
    uint16_t code_at;
    uint16_t crc;
} rd_writer;

/* Returns the length of the payload in reader->bytes when `byte` ends a sound frame, and otherwise 0. */
rd_length rd_reader_feed(rd_reader *reader, uint8_t byte);

void rd_writer_begin(rd_writer *writer, uint8_t type);
void rd_writer_u8(rd_writer *writer, uint8_t value);
void rd_writer_u16(rd_writer *writer, uint16_t value);
void rd_writer_u32(rd_writer *writer, uint32_t value);
void rd_writer_end(rd_writer *writer);

#endif
