/* What each board_*.c adds to rd_port.h, and the registers that every Cortex-M has. */
#ifndef CORTEX_H
#define CORTEX_H

#include <stdint.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define NVIC_ENABLE REGISTER(0xE000E100)
#define NVIC_CLEAR_PENDING REGISTER(0xE000E280)

/* Starts the clock and the UART, and lets a received byte raise an interrupt. It is never taken: it only ends a WFI. */
void board_begin(void);

#endif
