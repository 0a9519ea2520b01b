/* A BBC micro:bit v1. Its nRF51822 has no SysTick, so TIMER0 keeps the time. */
#include "cortex.h"
#include "rd_port.h"

#define START_CRYSTAL REGISTER(0x40000000)
#define GPIO_SET REGISTER(0x50000508)
#define GPIO_CONFIG(pin) REGISTER(0x50000700 + 4 * (pin))
#define UART(offset) REGISTER(0x40002000 + (offset))
#define TIMER(offset) REGISTER(0x40008000 + (offset))

enum { TX_PIN = 24, RX_PIN = 25, UART_IRQ = 2, BAUD_115200 = 0x01D7E000 };
enum { START_RX = 0x000, START_TX = 0x008, RX_READY = 0x108, TX_READY = 0x11C, INTERRUPTS = 0x304, ENABLE = 0x500 };
enum { SELECT_TX = 0x50C, SELECT_RX = 0x514, RX_DATA = 0x518, TX_DATA = 0x51C, BAUD_RATE = 0x524 };
enum { START = 0x000, CAPTURE = 0x040, BIT_MODE = 0x508, PRESCALER = 0x510, CAPTURED = 0x540 };

void board_begin(void) {
    START_CRYSTAL = 1;
    TIMER(BIT_MODE) = 3;  /* 32 bits, */
    TIMER(PRESCALER) = 4; /* at 1 MHz. */
    TIMER(START) = 1;

    GPIO_SET = 1u << TX_PIN;
    GPIO_CONFIG(TX_PIN) = 1; /* An output. */
    GPIO_CONFIG(RX_PIN) = 0; /* An input, with its buffer connected. */
    UART(SELECT_TX) = TX_PIN;
    UART(SELECT_RX) = RX_PIN;
    UART(ENABLE) = 4;
    UART(BAUD_RATE) = BAUD_115200;
    UART(INTERRUPTS) = 1u << 2; /* On RX_READY. */
    UART(START_RX) = 1;
    UART(START_TX) = 1;
    NVIC_ENABLE = 1u << UART_IRQ;
}

uint32_t rd_port_now_us(void) {
    TIMER(CAPTURE) = 1;
    return TIMER(CAPTURED);
}

int rd_port_read(void) {
    if (!UART(RX_READY)) return -1;
    UART(RX_READY) = 0; /* Before the read, which may raise it again for the next byte. */
    return (uint8_t)UART(RX_DATA);
}

uint16_t rd_port_write(const uint8_t *bytes, uint16_t count) {
    static bool sending;
    if (!count || (sending && !UART(TX_READY))) return 0;
    UART(TX_READY) = 0;
    UART(TX_DATA) = *bytes;
    sending = true;
    return 1;
}
