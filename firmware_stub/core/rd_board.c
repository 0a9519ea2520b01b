#include "rd_board.h"

#include <string.h>

#include "rd_messages.h"
#if RD_MODE == RD_STANDALONE
#include "rd_onboard.h"
#endif

/* The watchdog trips this much early, so that its time holds although the clock and the polls are coarse. */
#define POLL_SLACK_MS (3 + RD_STALL_MS)
#ifndef RD_STALL_MS
#define RD_STALL_MS 0 /* The longest that a failing sensor can hold up a poll. */
#endif
/* A flood of input must not starve the watchdog. */
#define MAX_BYTES_PER_POLL 64
/* A channel may miss one turn. After that, its last reading is not to be trusted. */
#define MAX_AGE_MS (RD_REFRESH_MS * 5UL / 2 + RD_PERIOD_US / 1000)

#if RD_WATCHDOG_MS * 1000UL < 2 * RD_PERIOD_US
#error "RD_WATCHDOG_MS must span at least two periods, or it will trip between commands."
#endif

/* Who decides: the board's own policy, or the host's. */
#if RD_MODE == RD_STANDALONE
static void greet(rd_board *board, uint16_t session) { rd_autopilot_greet(&board->autopilot, &board->lock, session); }

static void obey(rd_board *board, const rd_command *command, uint32_t now_ms) {
    rd_autopilot_obey(&board->autopilot, &board->lock, *command, now_ms);
}

static void describe(rd_board *board) {
    rd_write_onboard_info(&board->writer, board->lock.session, board->autopilot.sound);
}
#else
static void greet(rd_board *board, uint16_t session) { rd_interlock_greet(&board->lock, session); }

static void obey(rd_board *board, const rd_command *command, uint32_t now_ms) {
    rd_interlock_obey(&board->lock, command, now_ms);
}

static void describe(rd_board *board) {
    rd_begin_info(&board->writer, board->lock.session);
    rd_writer_end(&board->writer);
}
#endif

static void keep_schedule(rd_board *board, uint32_t now_ms) {
    /* Periods that were missed still count, so that answers from before a stall are late. */
    for (;;) {
        const uint16_t part_us = (uint16_t)(board->period_start_us + RD_PERIOD_US % 1000);
        const bool carry = part_us >= 1000;
        const uint32_t length_ms = (uint32_t)(RD_PERIOD_US / 1000) + carry;
        if ((uint32_t)(now_ms - board->period_start_ms) < length_ms) return;
        board->period_start_ms += length_ms;
        board->period_start_us = (uint16_t)(carry ? part_us - 1000 : part_us);
        rd_interlock_next_scan(&board->lock);
        board->owes_scan = true;
#if RD_ENCODERS
        board->sent_odometry = false;
        rd_odometry_measure(&board->drive.odometry);
#endif
    }
}

static void receive(rd_board *board, uint32_t now_ms) {
    int byte;
    for (uint8_t count = 0; count < MAX_BYTES_PER_POLL && (byte = rd_port_read()) >= 0; count++) {
        const uint8_t length = rd_reader_feed(&board->reader, (uint8_t)byte);
        const uint8_t *payload = board->reader.bytes;
        rd_command command;
        uint16_t session;
        if (!length) continue;
        if (rd_parse_command(payload, length, &command)) {
            obey(board, &command, now_ms);
        } else if (rd_parse_hello(payload, length, &session)) {
            greet(board, session);
            board->owes_info = true;
        } else if (rd_parse_request(payload, length, RD_PING, &board->token)) {
            board->owes_pong = true;
#if RD_DUTIES && RD_MODE == RD_SENSOR
        } else if (rd_parse_request(payload, length, RD_ASK_DRIVE, &board->calibrating)) {
            board->owes_drive = true;
#endif
#if RD_ENCODERS
        } else {
            rd_parse_request(payload, length, RD_ASK_ODOMETRY, &board->wants_odometry);
#endif
        }
    }
}

static void set_motors(rd_board *board) {
    board->driven = board->lock.velocity;
#if RD_DUTIES
    rd_drive_set(&board->drive, board->driven);
#else
    rd_port_motors(board->driven);
#endif
}

static void drive(rd_board *board) {
    if (memcmp(&board->driven, &board->lock.velocity, sizeof board->driven) != 0) set_motors(board);
}

#if RD_ENCODERS
static bool is_open(const rd_board *board, uint16_t session) {
    return session != RD_NO_SESSION && session == board->lock.session;
}
#endif

static void collect_ranges(rd_board *board, uint32_t now_ms) {
    rd_reading reading;
    for (uint16_t count = 0; count < RD_CHANNELS && rd_port_range(&reading); count++) {
        const bool beyond = reading.range_mm > RD_MAX_RANGE_MM && reading.range_mm != RD_UNKNOWN;
        if (reading.channel >= RD_CHANNELS) continue;
        board->range_mm[reading.channel] = beyond ? RD_CLEAR : reading.range_mm;
        board->measured_ms[reading.channel] = now_ms;
    }
}

static void expire_ranges(rd_board *board, uint32_t now_ms) {
    for (uint16_t k = 0; k < RD_CHANNELS; k++) {
        if ((uint32_t)(now_ms - board->measured_ms[k]) > MAX_AGE_MS) board->range_mm[k] = RD_UNKNOWN;
    }
}

#if RD_MODE == RD_STANDALONE
static void decide(rd_board *board, uint32_t now_ms) {
    /* Nothing is watched meanwhile, so a watchdog that would run out during the decision trips before it. */
    rd_interlock_watch(&board->lock, now_ms + POLL_SLACK_MS + board->decision_ms + board->decision_ms / 2);
    drive(board);
    expire_ranges(board, now_ms);
    rd_autopilot_decide(&board->autopilot, &board->lock, board->range_mm, now_ms);
    const uint16_t taken_ms = (uint16_t)(rd_port_now_ms() - now_ms);
    if (taken_ms > board->decision_ms) board->decision_ms = taken_ms;
}
#endif

/* Frames are made only when the line is free, so what a slow line carries is never a backlog. */
static bool compose(rd_board *board, uint32_t now_ms) {
    if (board->owes_info) {
        board->owes_info = false;
        describe(board);
#if RD_DUTIES && RD_MODE == RD_SENSOR
    } else if (board->owes_drive) {
        board->owes_drive = false;
        rd_write_drive(&board->writer, board->lock.session);
#endif
#if RD_ENCODERS
    } else if (board->owes_scan && !board->sent_odometry && is_open(board, board->wants_odometry)) {
        board->sent_odometry = true;
        rd_write_odometry(&board->writer, &board->lock, &board->drive.odometry);
#endif
    } else if (board->owes_scan) {
        board->owes_scan = false;
        expire_ranges(board, now_ms);
        rd_write_scan(&board->writer, &board->lock, board->range_mm, board->measured_ms, now_ms);
    } else if (board->owes_pong) {
        board->owes_pong = false;
        rd_write_pong(&board->writer, board->token);
    } else {
        return false;
    }
    board->written = 0;
    return true;
}

static void send(rd_board *board, uint32_t now_ms) {
    const rd_writer *writer = &board->writer;
    while (board->written < writer->length || compose(board, now_ms)) {
        const uint16_t left = (uint16_t)(writer->length - board->written);
        board->written = (uint16_t)(board->written + rd_port_write(writer->bytes + board->written, left));
        if (board->written < writer->length) return;
    }
}

void rd_board_init(rd_board *board) {
    memset(board, 0, sizeof *board);
    rd_interlock_init(&board->lock);
    set_motors(board);
#if RD_MODE == RD_STANDALONE
    rd_autopilot_init(&board->autopilot);
#if RDP_HAS_GOAL && RD_ENCODERS
    board->autopilot.odometry = &board->drive.odometry;
#endif
#endif
    board->period_start_ms = rd_port_now_ms();
    board->owes_info = true; /* Unasked and with no session, it tells a host that the board has reset. */
    for (uint16_t k = 0; k < RD_CHANNELS; k++) {
        board->range_mm[k] = RD_UNKNOWN;
        board->measured_ms[k] = board->period_start_ms - RD_OLDEST_MS;
    }
}

void rd_board_poll(rd_board *board) {
    const uint32_t now_ms = rd_port_now_ms();
    keep_schedule(board, now_ms);
    rd_interlock_watch(&board->lock, now_ms + POLL_SLACK_MS);
    receive(board, now_ms);
    drive(board);
#if RD_ENCODERS
    board->drive.open_loop = is_open(board, board->calibrating);
    rd_drive_poll(&board->drive, now_ms);
#endif
    collect_ranges(board, now_ms);
#if RD_MODE == RD_STANDALONE
    rd_autopilot_button(&board->autopilot, &board->lock, rd_port_button(), now_ms);
    if (board->lock.seq != board->autopilot.seq) decide(board, now_ms);
    drive(board);
#endif
    send(board, now_ms);
}
