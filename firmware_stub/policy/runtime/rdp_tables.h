/* The generated tables in rdp_model.c, and how to read them. Private to the runtime. */
#ifndef RDP_TABLES_H
#define RDP_TABLES_H

#include "rdp_policy.h"

/* An AVR copies plain constants into its little RAM, and reads flash with instructions of its own. */
#ifdef __AVR__
#include <avr/pgmspace.h>
#define RDP_FLASH PROGMEM
#define rdp_read_u8(place) pgm_read_byte(place)
#define rdp_read_u16(place) pgm_read_word(place)
#define rdp_read_i16(place) ((int16_t)pgm_read_word(place))
#define rdp_read_i32(place) ((int32_t)pgm_read_dword(place))
#define rdp_read_float(place) pgm_read_float(place)
#if RDP_WEIGHT_BYTES > 32767 || RDP_TABLE_BYTES > 60000
#error "This policy is too large for an AVR. Export it in 8 bits, or train it with a smaller learner.hidden."
#endif
#else
#define RDP_FLASH
#define rdp_read_u8(place) (*(place))
#define rdp_read_u16(place) (*(place))
#define rdp_read_i16(place) (*(place))
#define rdp_read_i32(place) (*(place))
#define rdp_read_float(place) (*(place))
#endif

#if RDP_FLOAT32
typedef float rdp_weight;
#define rdp_read_weight rdp_read_float
#define rdp_read_level rdp_read_float
#define rdp_read_score rdp_read_float
#else
typedef uint8_t rdp_weight; /* The weight plus 128: unsigned products are the cheapest on small cores. */
#define rdp_read_weight rdp_read_u8
#define rdp_read_level rdp_read_u8
#define rdp_read_score rdp_read_i32
#endif

/* The network. Each layer's outputs are padded to whole blocks, and its weights are [block][input][RDP_BLOCK]. */
#define RDP_BLOCK 4
extern const uint16_t rdp_sizes[RDP_LAYERS + 1] RDP_FLASH;
extern const rdp_weight rdp_weights[] RDP_FLASH;
extern const rdp_score rdp_biases[] RDP_FLASH;
extern const uint8_t rdp_gains[] RDP_FLASH; /* 8-bit hidden units only. */

/* The sensors. */
extern const uint16_t rdp_angles[RDP_CHANNELS] RDP_FLASH;
extern const uint8_t rdp_guarded[RDP_CHANNELS] RDP_FLASH;

/* A row for each action and stop in each gear, and then one for each of the reflex's manoeuvres. */
extern const uint8_t rdp_next_gear[RDP_ROWS] RDP_FLASH;
extern const int16_t rdp_velocity[RDP_ROWS][3] RDP_FLASH;
extern const rdp_level rdp_speed[RDP_ROWS] RDP_FLASH;
extern const uint8_t rdp_labels[RDP_ROWS][2] RDP_FLASH; /* The action, and its number on the wire. */

#if RDP_STEERS
typedef struct {
    int16_t x, y, cos, sin, left_cos, left_sin, right_cos, right_sin, touch, before, after;
} rdp_beam;
#define RDP_BEAM_FIELDS 11

extern const int16_t rdp_beams[RDP_CHANNELS][RDP_BEAM_FIELDS] RDP_FLASH;
extern const int16_t rdp_moves[RDP_ROWS][2] RDP_FLASH;
extern const int16_t rdp_onward[RDP_ACTIONS] RDP_FLASH;
extern const int16_t rdp_sines[257] RDP_FLASH;
extern const int16_t rdp_spans[RDP_SPANS] RDP_FLASH;
extern const int16_t rdp_edges[][2] RDP_FLASH;
#endif

/* The test vectors: consecutive scans, and what the reference made of them. */
extern const uint16_t rdp_check_ranges[RDP_CHECKS][RDP_CHANNELS] RDP_FLASH;
extern const rdp_score rdp_check_scores[RDP_CHECKS][RDP_ACTIONS] RDP_FLASH;
extern const int16_t rdp_check_decisions[RDP_CHECKS][5] RDP_FLASH; /* Chosen, sent, and the three velocities. */
#if RDP_HAS_GOAL
#define RDP_LEAD_FIELDS 11
extern const int16_t rdp_check_leads[RDP_CHECKS][RDP_LEAD_FIELDS] RDP_FLASH;
#endif

#endif
