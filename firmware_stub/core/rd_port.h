/* All that the core needs of a board. None of these may wait. */
#ifndef RD_PORT_H
#define RD_PORT_H

#include "rd_config.h"
#include "rd_interlock.h"

#ifndef RD_DUTIES
#define RD_DUTIES 0 /* With 1, rd_config.h holds the motors' constants, and the port is given duties. */
#endif
#define RD_FULL_DUTY 1000

#ifdef __cplusplus
extern "C" {
#endif

#define RD_CLEAR 0xFFFEu   /* Nothing in range. */
#define RD_UNKNOWN 0xFFFFu /* The sensor failed. */

typedef struct {
    uint16_t channel;
    uint16_t range_mm; /* Or RD_CLEAR, or RD_UNKNOWN. */
} rd_reading;

/* Milliseconds. It may start anywhere, and wrap. */
uint32_t rd_port_now_ms(void);

/* The next byte from the host, or -1. */
int rd_port_read(void);

/* Sends as many of the bytes as there is room for, and returns how many that was. */
uint16_t rd_port_write(const uint8_t *bytes, uint16_t count);

/* Hands over one new measurement, or returns false if there is none. */
bool rd_port_range(rd_reading *reading);

/* Called at start-up, with zeros, and then on each change. The velocity is already within the limits. */
void rd_port_motors(rd_velocity velocity);

/* With RD_DUTIES, this takes its place: the left and the right motor, or a car's throttle and its steering to the
 * right. Each is from -RD_FULL_DUTY to RD_FULL_DUTY. */
void rd_port_duties(int16_t first, int16_t second);

/* With RD_ENCODERS only: the counts of the left (0) or the right (1) wheel since the last call. */
int16_t rd_port_counts(uint8_t side);

/* Stand-alone mode only: whether the start button is down. */
bool rd_port_button(void);

/* Processor mode only: microseconds, to time a decision. */
uint32_t rd_port_now_us(void);

#ifdef __cplusplus
}
#endif

#endif
