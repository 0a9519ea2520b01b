/* From reset to main, with no C library. */
#include <stddef.h>

#include "cortex.h"

#define COPROCESSOR_ACCESS REGISTER(0xE000ED88)
#define RESET_CONTROL REGISTER(0xE000ED0C)

extern uint32_t stack_top[], data_image[], data_start[], data_end[], bss_start[], bss_end[];
int main(void);

/* Compilers call these two even in freestanding code. `volatile` stops them from being compiled into themselves. */
__attribute__((used)) void *memset(void *to, int value, size_t count) {
    for (volatile uint8_t *byte = to; count--;) *byte++ = (uint8_t)value;
    return to;
}

__attribute__((used)) void *memcpy(void *to, const void *from, size_t count) {
    const uint8_t *source = from;
    for (volatile uint8_t *byte = to; count--;) *byte++ = *source++;
    return to;
}

/* A reset returns every pin to an input, and the host hears of it. */
static void fault(void) {
    RESET_CONTROL = 0x05FA0004;
    for (;;) {}
}

void reset(void) {
    __asm__ volatile("cpsid i");
#ifdef __ARM_FP
    COPROCESSOR_ACCESS |= 0xFu << 20;
    __asm__ volatile("dsb\n isb" ::: "memory");
#endif
    memcpy(data_start, data_image, (uintptr_t)data_end - (uintptr_t)data_start);
    memset(bss_start, 0, (uintptr_t)bss_end - (uintptr_t)bss_start);
    main();
    fault();
}

__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    void (*reset)(void), (*nmi)(void), (*hard_fault)(void);
} vectors = {stack_top, reset, fault, fault};
