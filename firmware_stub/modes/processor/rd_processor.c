#include "rd_processor.h"

#include "rd_onboard.h"

enum { QUERY = 0x04, ANSWER = 0x84 };
enum { SESSION_AT = 1, SEQ_AT = 3, FRESH_AT = 5, RANGES_AT = 6 };

static void decide(rd_processor *processor, const uint8_t *query) {
    uint16_t ranges_mm[RD_CHANNELS];
    for (uint16_t k = 0; k < RD_CHANNELS; k++) ranges_mm[k] = rd_u16_at(query + RANGES_AT + 2 * k);
    if (query[FRESH_AT] || !processor->has_decided) rdp_start(&processor->pilot, RDP_MIN_RANGE_MM, true);
    const uint32_t start_us = rd_port_now_us();
    processor->decision = rdp_decide(&processor->pilot, ranges_mm);
    processor->decision_us = rd_port_now_us() - start_us;
    processor->seq = rd_u16_at(query + SEQ_AT);
    processor->has_decided = true;
}

static void answer(rd_processor *processor) {
    rd_writer *writer = &processor->writer;
    rd_writer_begin(writer, ANSWER);
    rd_writer_u16(writer, processor->session);
    rd_writer_u16(writer, processor->seq);
    rd_writer_u8(writer, processor->decision.usual);
    rd_writer_u16(writer, (uint16_t)processor->decision.forward_mm_s);
    rd_writer_u16(writer, (uint16_t)processor->decision.right_mm_s);
    rd_writer_u16(writer, (uint16_t)processor->decision.turn_mrad_s);
    rd_writer_u32(writer, processor->decision_us);
    rd_writer_end(writer);
    processor->written = 0;
}

static void describe(rd_processor *processor) {
    rd_write_onboard_info(&processor->writer, processor->session, processor->sound);
    processor->written = 0;
}

static void take(rd_processor *processor, const uint8_t *payload, rd_length length) {
    uint16_t session, token;
    if (length == RANGES_AT + 2 * RD_CHANNELS && payload[0] == QUERY && payload[FRESH_AT] <= 1) {
        session = rd_u16_at(payload + SESSION_AT);
        if (!processor->sound || session == RD_NO_SESSION || session != processor->session) {
            describe(processor); /* This is how a host learns of a reset. */
            return;
        }
        /* A query that is repeated, because its answer was lost, must not enter the history twice. */
        if (!processor->has_decided || rd_u16_at(payload + SEQ_AT) != processor->seq) decide(processor, payload);
        answer(processor);
    } else if (rd_parse_hello(payload, length, &session)) {
        if (session != RD_NO_SESSION && session != processor->session) {
            processor->session = session;
            processor->has_decided = false;
        }
        describe(processor);
    } else if (rd_parse_request(payload, length, RD_PING, &token)) {
        rd_write_pong(&processor->writer, token);
        processor->written = 0;
    }
}

void rd_processor_init(rd_processor *processor) {
    *processor = (rd_processor){.session = RD_NO_SESSION};
    processor->sound = rdp_self_check(&processor->pilot);
    describe(processor);
}

bool rd_processor_poll(rd_processor *processor) {
    const uint16_t unsent = (uint16_t)(processor->writer.length - processor->written);
    if (unsent) {
        const uint16_t count = rd_port_write(processor->writer.bytes + processor->written, unsent);
        processor->written = (uint16_t)(processor->written + count);
        return true;
    }
    const int byte = rd_port_read();
    if (byte < 0) return false;
    const rd_length length = rd_reader_feed(&processor->reader, (uint8_t)byte);
    if (length) take(processor, processor->reader.bytes, length);
    return true;
}
