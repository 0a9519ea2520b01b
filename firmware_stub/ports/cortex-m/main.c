/* A raydrive processor in the loop, on bare metal. To port it, write a board_*.c and add its lines to the Makefile. */
#include "cortex.h"
#include "rd_processor.h"

int main(void) {
    static rd_processor processor;
    board_begin();
    rd_processor_init(&processor);
    for (;;) {
        /* Cleared before the poll, so that a byte which comes after it still ends the sleep. */
        NVIC_CLEAR_PENDING = 0xFFFFFFFF;
        if (!rd_processor_poll(&processor)) __asm__ volatile("wfi");
    }
}
