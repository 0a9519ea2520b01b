/* Where a two-wheeled robot is, by its encoders. As in ROS, y is to the left and yaw is anticlockwise. */
#ifndef RD_ODOMETRY_H
#define RD_ODOMETRY_H

#include <stdint.h>

#include "rd_config.h"

/* The kinds of encoder. One with a single channel cannot tell direction, so it is taken to turn as it is driven. */
#define RD_SINGLE 1
#define RD_QUADRATURE 2
#ifndef RD_ENCODERS
#define RD_ENCODERS 0
#endif

/* All zeros is a robot at the origin, facing along x. */
typedef struct {
    int32_t x_um, y_um;                   /* They wrap 2.1 km from the origin. */
    uint32_t yaw;                         /* 2^32 to a turn. */
    int16_t forward_mm_s, yaw_mrad_s;     /* The means between the last two calls of rd_odometry_measure. */
    int32_t ahead_um, apart_um, taken_ms; /* Since the last of them. */
} rd_odometry;

void rd_odometry_move(rd_odometry *odometry, int32_t left_um, int32_t right_um, int16_t step_ms);
void rd_odometry_measure(rd_odometry *odometry);

#endif
