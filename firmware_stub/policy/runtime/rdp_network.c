/* The network. Most inputs and most hidden units are zero, so each layer first lists those that are not. */
#include <stddef.h>

#include "rdp_tables.h"

#if defined(__AVR_HAVE_MUL__) && defined(__AVR_HAVE_LPMX__) && !RDP_FLOAT32
#define AVR_KERNEL 1
#else
#define AVR_KERNEL 0
#endif

#if RDP_FLOAT32
typedef float total;
#elif AVR_KERNEL
typedef __uint24 total; /* It may wrap on the way. The export has proved that every finished sum fits. */
#else
typedef uint32_t total;
#endif

#ifdef __GNUC__
#define OWN_REGISTERS __attribute__((noinline))
#else
#define OWN_REGISTERS
#endif

typedef struct {
    uint16_t offset; /* Of this input's weights within a block. */
    rdp_level level;
} term;

/* How far the tables have been read. */
typedef struct {
    const uint16_t *size;
    const rdp_weight *block;
    uint16_t unit; /* Counted through all the layers. */
} cursor;

/* Both versions take one block of outputs at a time, so that their sums stay in registers. */
#if AVR_KERNEL
#define ADD_PRODUCT(sum) \
    "lpm r0, Z+\n mul r0, %[level]\n add %A[" sum "], r0\n adc %B[" sum "], r1\n adc %C[" sum "], %[zero]\n"

/* 11 cycles a weight. From C, avr-gcc at -Os calls a library routine for each product. */
static OWN_REGISTERS void weigh(const rdp_weight *block, const term *next, const term *end, total sums[RDP_BLOCK]) {
    total a = 0, b = 0, c = 0, d = 0;
    uint8_t level;
    if (next != end) {
        __asm__("1: ld r30, X+\n ld r31, X+\n ld %[level], X+\n add r30, %A[block]\n adc r31, %B[block]\n"
                ADD_PRODUCT("a") ADD_PRODUCT("b") ADD_PRODUCT("c") ADD_PRODUCT("d")
                "cp r26, %A[end]\n cpc r27, %B[end]\n brne 1b\n clr r1"
                : [a] "+&r"(a), [b] "+&r"(b), [c] "+&r"(c), [d] "+&r"(d), [level] "=&r"(level), "+&x"(next)
                : [block] "r"(block), [end] "r"(end), [zero] "r"((uint8_t)0)
                : "r30", "r31", "memory");
    }
    sums[0] = a, sums[1] = b, sums[2] = c, sums[3] = d;
}
#else
static OWN_REGISTERS void weigh(const rdp_weight *block, const term *next, const term *end, total sums[RDP_BLOCK]) {
    total a = 0, b = 0, c = 0, d = 0;
    if (next != end) do {
        const rdp_weight *weights = block + next->offset;
        const total level = next->level;
        a += level * rdp_read_weight(weights);
        b += level * rdp_read_weight(weights + 1);
        c += level * rdp_read_weight(weights + 2);
        d += level * rdp_read_weight(weights + 3);
    } while (++next != end);
    sums[0] = a, sums[1] = b, sums[2] = c, sums[3] = d;
}
#endif

#if RDP_FLOAT32
static rdp_score finish(total sum, total levels, const rdp_score *bias) {
    (void)levels;
    return sum + rdp_read_score(bias);
}

static rdp_level activate(rdp_score sum, uint16_t unit) {
    (void)unit;
    return sum < 0 ? 0 : sum; /* A nan passes through, to be caught in the scores. */
}

static bool is_finite(rdp_score score) {
    /* By its bits, since -ffast-math takes any comparison to hold. */
    union { float number; uint32_t bits; } view;
    view.number = score;
    return (view.bits & 0x7F800000u) != 0x7F800000u;
}
#else
/* `levels` is the sum of the layer's inputs, each of which met a weight that was stored 128 too high. */
static rdp_score finish(total sum, total levels, const rdp_score *bias) {
    sum += (total)rdp_read_score(bias) - 128 * levels;
#if AVR_KERNEL
    return (__int24)sum;
#else
    return (int32_t)sum;
#endif
}

static rdp_level activate(rdp_score sum, uint16_t unit) {
    if (sum <= 0) return 0;
    uint32_t scaled = (uint32_t)sum * rdp_read_u8(rdp_gains + unit);
    if (scaled >= (uint32_t)RDP_FULL << RDP_GAIN_BITS) return RDP_FULL;
    return (rdp_level)(scaled << (16 - RDP_GAIN_BITS) >> 16); /* An AVR shifts bit by bit, except by whole bytes. */
}

static bool is_finite(rdp_score score) {
    (void)score;
    return true;
}
#endif

static uint8_t best_action(const rdp_score scores[RDP_ACTIONS]) {
    uint8_t best = 0;
    for (uint8_t action = 0; action < RDP_ACTIONS; action++) {
        if (!is_finite(scores[action])) return RDP_STOP;
        if (scores[action] > scores[best]) best = action;
    }
    return best;
}

/* Lists the inputs that are not zero, and then fills `hidden`, or else `scores`. `inputs` may be `hidden`. */
static OWN_REGISTERS void run_layer(cursor *at, const rdp_level *inputs, term *terms, rdp_level *hidden,
                                    rdp_score *scores) {
    const uint16_t block_size = (uint16_t)(rdp_read_u16(at->size) * RDP_BLOCK);
    const uint16_t outputs = rdp_read_u16(++at->size);
    term *end = terms;
    total levels = 0, sums[RDP_BLOCK];
    for (uint16_t offset = 0; offset != block_size; offset = (uint16_t)(offset + RDP_BLOCK)) {
        const rdp_level level = *inputs++;
        if (level == 0) continue;
        end->offset = offset;
        end++->level = level;
        levels += level;
    }

    const total *next = sums + RDP_BLOCK;
    const uint16_t first = at->unit;
    at->unit = (uint16_t)(first + outputs);
    for (uint16_t unit = first; unit != first + outputs; unit++) {
        if (next == sums + RDP_BLOCK) {
            weigh(at->block, terms, end, sums);
            at->block += block_size;
            next = sums;
        }
        const rdp_score sum = finish(*next++, levels, rdp_biases + unit);
        if (hidden) {
            *hidden++ = activate(sum, unit);
        } else {
            *scores++ = sum;
        }
    }
}

uint8_t rdp_choose(const rdp_level inputs[RDP_INPUTS], rdp_score scores[RDP_ACTIONS]) {
    term terms[RDP_WIDEST];
    rdp_level hidden[RDP_WIDEST_HIDDEN];
    cursor at = {rdp_sizes, rdp_weights, 0};
    for (uint8_t layer = 1; layer < RDP_LAYERS; layer++, inputs = hidden) run_layer(&at, inputs, terms, hidden, NULL);
    run_layer(&at, hidden, terms, NULL, scores);
    return best_action(scores);
}
