/* From a velocity to two duties, by the motors' constants in rd_config.h. With encoders, a speed loop trims them. */
#ifndef RD_DRIVE_H
#define RD_DRIVE_H

#include "rd_config.h"
#include "rd_odometry.h"
#include "rd_port.h"

#if RD_DUTIES
typedef struct {
    int16_t target_mm_s;
#if RD_ENCODERS
    int32_t expected_um_s; /* What a sound motor would have reached by now. */
    int32_t behind_um;     /* How much less than that the wheel has turned, in either direction. */
    int32_t silent_um;     /* How far it should have gone since its encoder last counted. */
    bool backwards;
#endif
} rd_wheel;

/* All zeros is a drive at rest. */
typedef struct {
    rd_wheel wheels[2]; /* Left and right. A car has only the first. */
    int16_t steering;
#if RD_ENCODERS
    rd_odometry odometry;
    uint32_t counted_ms;
    bool open_loop;
#endif
} rd_drive;

/* Gives rd_port_duties the duties for a new velocity. */
void rd_drive_set(rd_drive *drive, rd_velocity velocity);

/* Reads the encoders, if it is time to, and moves the odometry and the speed loop on. */
void rd_drive_poll(rd_drive *drive, uint32_t now_ms);
#endif

#endif
