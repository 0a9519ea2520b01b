/* An Arm MPS2 with the AN386 image: a Cortex-M4F at 25 MHz. */
#include "cortex.h"
#include "rd_port.h"

#define CLOCK_HZ 25000000
#define UART(offset) REGISTER(0x40004000 + (offset))
#define FPGA(offset) REGISTER(0x40028000 + (offset))

enum { DATA = 0x00, STATE = 0x04, CONTROL = 0x08, INTERRUPT_CLEAR = 0x0C, BAUD_DIVIDER = 0x10, UART_RX_IRQ = 0 };
enum { TX_FULL = 1, RX_FULL = 2 };
enum { TX_ENABLE = 1, RX_ENABLE = 2, RX_INTERRUPT_ENABLE = 8, RX_INTERRUPT = 2 };
enum { COUNTER = 0x18, PRESCALE = 0x1C };

void board_begin(void) {
    FPGA(PRESCALE) = CLOCK_HZ / 1000000 - 1;
    UART(BAUD_DIVIDER) = CLOCK_HZ / 115200;
    UART(CONTROL) = TX_ENABLE | RX_ENABLE | RX_INTERRUPT_ENABLE;
    NVIC_ENABLE = 1u << UART_RX_IRQ;
}

uint32_t rd_port_now_us(void) { return FPGA(COUNTER); }

int rd_port_read(void) {
    if (!(UART(STATE) & RX_FULL)) return -1;
    UART(INTERRUPT_CLEAR) = RX_INTERRUPT;
    return (uint8_t)UART(DATA);
}

uint16_t rd_port_write(const uint8_t *bytes, uint16_t count) {
    if (!count || (UART(STATE) & TX_FULL)) return 0;
    UART(DATA) = *bytes;
    return 1;
}
