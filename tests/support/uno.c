/* An Uno under simavr, with HC-SR04 sonars wired to it. uno.py loads this, and moves its time on. */
#include <avr_extint.h>
#include <avr_ioport.h>
#include <avr_uart.h>
#include <sim_avr.h>
#include <sim_elf.h>
#include <stdlib.h>
#include <string.h>

#define CYCLES_PER_US 16
#define BURST_US 450
#define MIN_TRIGGER_US 10
#define MAX_SONARS 16
#define LINE_BYTES 65536

typedef struct uno uno;

typedef struct {
    uno *board;
    int trigger, echo; /* Arduino pin numbers. */
    int address;       /* The multiplexer setting that connects it, or -1 if it is wired straight in. */
    int echo_us;       /* 0 never answers, and -1 is unplugged. */
    int busy, level;
    avr_cycle_count_t triggered;
} sonar;

struct uno {
    avr_t *avr;
    sonar sonars[MAX_SONARS];
    int count;
    int address;
    uint32_t driven, levels; /* A bit for each pin. */
    uint8_t to_board[LINE_BYTES], from_board[LINE_BYTES];
    uint16_t queued, delivered;
    int received, held_off;
};

static char port_of(int pin) { return pin < 8 ? 'D' : pin < 14 ? 'B' : 'C'; }
static int first_pin(char port) { return port == 'D' ? 0 : port == 'B' ? 8 : 14; }

static avr_irq_t *pin_irq(uno *board, int pin) {
    return avr_io_getirq(board->avr, AVR_IOCTL_IOPORT_GETIRQ(port_of(pin)), pin - first_pin(port_of(pin)));
}

static void drive_pin(uno *board, int pin, int level) {
    const char port = port_of(pin);
    board->driven |= 1u << pin;
    board->levels = (board->levels & ~(1u << pin)) | (uint32_t)level << pin;
    /* Without this, simavr lets a pull-up win whenever the port is written. */
    avr_ioport_external_t outside = {port, board->driven >> first_pin(port), board->levels >> first_pin(port)};
    avr_ioctl(board->avr, AVR_IOCTL_IOPORT_SET_EXTERNAL(port), &outside);
    avr_raise_irq(pin_irq(board, pin), level);
}

static void show_echo(sonar *s) {
    if (s->address < 0 || s->address == s->board->address) drive_pin(s->board, s->echo, s->level || s->echo_us < 0);
}

static avr_cycle_count_t toggle_echo(avr_t *avr, avr_cycle_count_t when, void *param) {
    sonar *s = param;
    s->busy = s->level = !s->level && s->echo_us > 0;
    show_echo(s);
    return s->level ? when + (avr_cycle_count_t)s->echo_us * CYCLES_PER_US : 0;
}

static void on_trigger(avr_irq_t *irq, uint32_t high, void *param) {
    sonar *s = param;
    avr_t *avr = s->board->avr;
    if (high == irq->value) return;
    if (high) {
        s->triggered = avr->cycle;
    } else if (!s->busy && avr->cycle - s->triggered >= MIN_TRIGGER_US * CYCLES_PER_US) {
        s->busy = 1;
        avr_cycle_timer_register(avr, BURST_US * CYCLES_PER_US, toggle_echo, s);
    }
}

static void on_select(avr_irq_t *irq, uint32_t high, void *param) {
    uno *board = param;
    const int bit = irq == pin_irq(board, 18) ? 1 : 2;
    board->address = high ? board->address | bit : board->address & ~bit;
    for (int k = 0; k < board->count; k++) {
        if (board->sonars[k].address >= 0) show_echo(&board->sonars[k]);
    }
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

static void on_output(avr_irq_t *irq, uint32_t byte, void *param) {
    uno *board = param;
    if (board->received < LINE_BYTES) board->from_board[board->received++] = byte;
}

static avr_cycle_count_t on_deadline(avr_t *avr, avr_cycle_count_t when, void *param) {
    return when + 1; /* Or a sleeping chip would skip ahead to its next interrupt. */
}

static void never_sleep(avr_t *avr, avr_cycle_count_t cycles) {}
static void never_log(avr_t *avr, const int level, const char *format, va_list arguments) {}

uno *uno_open(const char *elf) {
    elf_firmware_t firmware = {0};
    uint32_t no_flags = 0;
    avr_global_logger_set(never_log);
    if (elf_read_firmware(elf, &firmware)) return NULL;
    uno *board = calloc(1, sizeof *board);
    board->avr = avr_make_mcu_by_name("atmega328p");
    avr_init(board->avr);
    firmware.frequency = CYCLES_PER_US * 1000000;
    avr_load_firmware(board->avr, &firmware);
    board->avr->sleep = never_sleep;
    /* Otherwise simavr looks at pins 2 and 3 on every cycle while they are low, though their interrupts are off. */
    for (int line = 0; line < 2; line++) avr_extint_set_strict_lvl_trig(board->avr, line, 0);
    avr_ioctl(board->avr, AVR_IOCTL_UART_SET_FLAGS('0'), &no_flags);
    avr_irq_register_notify(uart_irq(board, UART_IRQ_OUTPUT), on_output, board);
    avr_irq_register_notify(uart_irq(board, UART_IRQ_OUT_XON), on_xon, board);
    avr_irq_register_notify(uart_irq(board, UART_IRQ_OUT_XOFF), on_xoff, board);
    avr_irq_register_notify(pin_irq(board, 18), on_select, board);
    avr_irq_register_notify(pin_irq(board, 19), on_select, board);
    return board;
}

void uno_wire_sonar(uno *board, int trigger, int echo, int address) {
    sonar *s = &board->sonars[board->count++];
    *s = (sonar){.board = board, .trigger = trigger, .echo = echo, .address = address};
    avr_irq_register_notify(pin_irq(board, trigger), on_trigger, s);
    show_echo(s);
}

void uno_set_echo(uno *board, int channel, int echo_us) {
    board->sonars[channel].echo_us = echo_us;
    show_echo(&board->sonars[channel]);
}

void uno_set_pin(uno *board, int pin, int level) { drive_pin(board, pin, level); }

void uno_send(uno *board, const uint8_t *bytes, int count) {
    while (count--) board->to_board[board->queued++] = *bytes++;
}

void uno_hang(uno *board) {
    avr_t *avr = board->avr;
    avr->pc = avr->flashend - 1;
    memcpy(avr->flash + avr->pc, "\xff\xcf", 2); /* A jump to itself. */
    avr->state = cpu_Running;
}

/* Returns how many bytes the board sent meanwhile, or -1 if it crashed. */
int uno_run_until(uno *board, uint64_t cycle) {
    avr_t *avr = board->avr;
    board->received = 0;
    if (cycle > avr->cycle) avr_cycle_timer_register(avr, cycle - avr->cycle, on_deadline, board);
    while (avr->cycle < cycle) {
        deliver(board);
        const int state = avr_run(avr);
        if (state == cpu_Done || state == cpu_Crashed) return -1;
    }
    avr_cycle_timer_cancel(avr, on_deadline, board);
    return board->received;
}

const uint8_t *uno_output(uno *board) { return board->from_board; }
uint8_t *uno_memory(uno *board) { return board->avr->data; }
uint64_t uno_cycle(uno *board) { return board->avr->cycle; }
