/* An Uno or a Mega under simavr. uno.py loads this, and moves its time on. */
#include <avr_extint.h>
#include <avr_ioport.h>
#include <avr_uart.h>
#include <sim_avr.h>
#include <sim_elf.h>
#include <stdlib.h>
#include <string.h>

#include "parts.h"

#define CYCLES_PER_US 16
#define MAX_PINS 70
#define LINE_BYTES 65536

enum { PCIFR = 0x3B, PCICR = 0x68, PCMSK2 = 0x6D, MEGA_PCINT2 = 11 };

typedef struct uno uno;

typedef struct {
    uno *board;
    int number;
    char port, bit;
} pin;

struct uno {
    parts wired;
    avr_t *avr;
    pin pins[MAX_PINS];
    avr_int_vector_t port_k;          /* simavr gives a Mega no pin-change interrupt on this port. */
    uint8_t driven['M'], levels['M']; /* By port. */
    uint8_t to_board[LINE_BYTES], from_board[LINE_BYTES];
    uint16_t queued, delivered;
    int received, held_off;
};

static avr_irq_t *pin_irq(pin *p) { return avr_io_getirq(p->board->avr, AVR_IOCTL_IOPORT_GETIRQ(p->port), p->bit); }

static void drive_pin(parts *wired, int number, int level) {
    uno *board = (uno *)wired;
    pin *p = &board->pins[number];
    const int changed = (board->levels[p->port] >> p->bit & 1) != level;
    if (p->port == 'K' && changed && board->avr->data[PCMSK2] >> p->bit & 1)
        avr_raise_interrupt(board->avr, &board->port_k);
    board->driven[p->port] |= 1 << p->bit;
    board->levels[p->port] = (board->levels[p->port] & ~(1 << p->bit)) | level << p->bit;
    /* Without this, simavr lets a pull-up win whenever the port is written. */
    avr_ioport_external_t outside = {p->port, board->driven[p->port], board->levels[p->port]};
    avr_ioctl(board->avr, AVR_IOCTL_IOPORT_SET_EXTERNAL(p->port), &outside);
    avr_raise_irq(pin_irq(p), level);
}

static double time_of(parts *wired) { return (double)((uno *)wired)->avr->cycle / CYCLES_PER_US; }

static avr_cycle_count_t next_cycle(uno *board) {
    const double next = next_event(&board->wired) * CYCLES_PER_US;
    return next >= NEVER ? 0 : next > board->avr->cycle ? (avr_cycle_count_t)next + 1 : board->avr->cycle + 1;
}

static avr_cycle_count_t on_event(avr_t *avr, avr_cycle_count_t when, void *board) {
    run_events(board, time_of(board));
    return next_cycle(board);
}

static void reschedule(parts *wired) {
    uno *board = (uno *)wired;
    if (next_cycle(board)) avr_cycle_timer_register(board->avr, next_cycle(board) - board->avr->cycle, on_event, board);
}

static void on_pin(avr_irq_t *irq, uint32_t high, void *param) {
    pin *p = param;
    if (high != irq->value) on_output(&p->board->wired, p->number, high & 1);
}

static avr_irq_t *uart_irq(uno *board, int which) {
    return avr_io_getirq(board->avr, AVR_IOCTL_UART_GETIRQ('0'), which);
}

static void deliver(uno *board) {
    while (!board->held_off && board->delivered != board->queued) {
        avr_raise_irq(uart_irq(board, UART_IRQ_INPUT), board->to_board[board->delivered++]);
    }
}

static void on_xon(avr_irq_t *irq, uint32_t value, void *param) { ((uno *)param)->held_off = 0; }
static void on_xoff(avr_irq_t *irq, uint32_t value, void *param) { ((uno *)param)->held_off |= value; }

static void on_byte(avr_irq_t *irq, uint32_t byte, void *param) {
    uno *board = param;
    if (board->received < LINE_BYTES) board->from_board[board->received++] = byte;
}

static avr_cycle_count_t on_deadline(avr_t *avr, avr_cycle_count_t when, void *param) {
    return when + 1; /* Or a sleeping chip would skip ahead to its next interrupt. */
}

static void never_sleep(avr_t *avr, avr_cycle_count_t cycles) {}
static void never_log(avr_t *avr, const int level, const char *format, va_list arguments) {}

/* `pins` has a port's letter and a bit's digit for each of Arduino's pin numbers. */
uno *uno_open(const char *elf, const char *chip, const char *pins, int interrupt_lines) {
    elf_firmware_t firmware = {0};
    uint32_t no_flags = 0;
    avr_global_logger_set(never_log);
    if (elf_read_firmware(elf, &firmware)) return NULL;
    uno *board = calloc(1, sizeof *board);
    board->avr = avr_make_mcu_by_name(chip);
    avr_init(board->avr);
    firmware.frequency = CYCLES_PER_US * 1000000;
    avr_load_firmware(board->avr, &firmware);
    board->avr->sleep = never_sleep;
    /* Otherwise simavr looks at these pins on every cycle while they are low, though their interrupts are off. */
    for (int line = 0; line < interrupt_lines; line++) avr_extint_set_strict_lvl_trig(board->avr, line, 0);
    avr_ioctl(board->avr, AVR_IOCTL_UART_SET_FLAGS('0'), &no_flags);
    avr_irq_register_notify(uart_irq(board, UART_IRQ_OUTPUT), on_byte, board);
    avr_irq_register_notify(uart_irq(board, UART_IRQ_OUT_XON), on_xon, board);
    avr_irq_register_notify(uart_irq(board, UART_IRQ_OUT_XOFF), on_xoff, board);
    board->port_k =
        (avr_int_vector_t){.vector = MEGA_PCINT2, .enable = AVR_IO_REGBIT(PCICR, 2), .raised = AVR_IO_REGBIT(PCIFR, 2)};
    if (strchr(pins, 'K')) avr_register_vector(board->avr, &board->port_k);
    for (int k = 0; pins[2 * k]; k++) board->pins[k] = (pin){board, k, pins[2 * k], pins[2 * k + 1] - '0'};
    return board;
}

void uno_watch(uno *board, int number) {
    avr_irq_register_notify(pin_irq(&board->pins[number]), on_pin, &board->pins[number]);
}

void send_bytes(uno *board, const uint8_t *bytes, int count) {
    while (count--) board->to_board[board->queued++] = *bytes++;
}

void hang(uno *board) {
    avr_t *avr = board->avr;
    avr->pc = avr->flashend - 1;
    memcpy(avr->flash + avr->pc, "\xff\xcf", 2); /* A jump to itself. */
    avr->state = cpu_Running;
}

/* Returns how many bytes the board sent meanwhile, or -1 if it crashed. */
int run_until(uno *board, double us) {
    avr_t *avr = board->avr;
    const uint64_t cycle = us * CYCLES_PER_US + 0.5;
    board->received = 0;
    reschedule(&board->wired); /* A reset forgets every timer. */
    if (cycle > avr->cycle) avr_cycle_timer_register(avr, cycle - avr->cycle, on_deadline, board);
    while (avr->cycle < cycle) {
        deliver(board);
        const int state = avr_run(avr);
        if (state == cpu_Done || state == cpu_Crashed) return -1;
    }
    avr_cycle_timer_cancel(avr, on_deadline, board);
    return board->received;
}

const uint8_t *output(uno *board) { return board->from_board; }
uint8_t *uno_memory(uno *board) { return board->avr->data; }
