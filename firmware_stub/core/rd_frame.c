#include "rd_frame.h"

#define CRC_START 0xFFFFu
#define FULL_BLOCK 0xFF

/* Polynomial 0x1021. Its three terms become three shifts, so it needs neither a table nor a loop over bits. */
static uint16_t crc_add(uint16_t crc, uint8_t byte) {
    uint16_t top = (uint8_t)(crc >> 8) ^ byte;
    top ^= top >> 4;
    return (uint16_t)((crc << 8) ^ (top << 12) ^ (top << 5) ^ top);
}

static rd_length payload_length(const rd_reader *reader) {
    uint16_t crc = CRC_START;
    if (reader->too_long || reader->block_left || reader->length < 3) return 0;
    for (rd_length i = 0; i < reader->length; i++) crc = crc_add(crc, reader->bytes[i]);
    return crc ? 0 : (rd_length)(reader->length - 2);
}

static void keep(rd_reader *reader, uint8_t byte) {
    if (reader->length < sizeof reader->bytes) {
        reader->bytes[reader->length++] = byte;
    } else {
        reader->too_long = true;
    }
}

rd_length rd_reader_feed(rd_reader *reader, uint8_t byte) {
    if (byte == 0) {
        const rd_length length = payload_length(reader);
        reader->length = reader->block_left = 0;
        reader->owes_zero = reader->too_long = false;
        return length;
    }
    if (reader->block_left) {
        reader->block_left--;
        keep(reader, byte);
    } else {
        if (reader->owes_zero) keep(reader, 0);
        reader->owes_zero = byte != FULL_BLOCK;
        reader->block_left = (uint8_t)(byte - 1);
    }
    return 0;
}

static void close_block(rd_writer *writer) {
    writer->bytes[writer->code_at] = (uint8_t)(writer->length - writer->code_at);
    writer->code_at = writer->length++;
}

void rd_writer_begin(rd_writer *writer, uint8_t type) {
    writer->bytes[0] = 0;
    writer->code_at = 1;
    writer->length = 2;
    writer->crc = CRC_START;
    rd_writer_u8(writer, type);
}

void rd_writer_u8(rd_writer *writer, uint8_t value) {
    writer->crc = crc_add(writer->crc, value);
    if (value) writer->bytes[writer->length++] = value;
    if (!value || writer->length - writer->code_at == FULL_BLOCK) close_block(writer);
}

void rd_writer_u16(rd_writer *writer, uint16_t value) {
    rd_writer_u8(writer, (uint8_t)value);
    rd_writer_u8(writer, (uint8_t)(value >> 8));
}

void rd_writer_u32(rd_writer *writer, uint32_t value) {
    rd_writer_u16(writer, (uint16_t)value);
    rd_writer_u16(writer, (uint16_t)(value >> 16));
}

void rd_writer_end(rd_writer *writer) {
    const uint16_t crc = writer->crc;
    /* High byte first, so that the CRC of a whole frame is 0. */
    rd_writer_u8(writer, (uint8_t)(crc >> 8));
    rd_writer_u8(writer, (uint8_t)crc);
    close_block(writer);
    writer->bytes[writer->code_at] = 0;
}
