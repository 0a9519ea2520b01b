#include "laser.h"

struct VL53L0X : PololuLaser {
    enum { SYSTEM_INTERRUPT_CLEAR = 0x0B, RESULT_INTERRUPT_STATUS = 0x13, RESULT_RANGE_STATUS };

    uint8_t readReg(uint8_t) {
        const world::Laser *chip = ask(1);
        return chip ? 0x40 | 4 * chip->ready() : 0xFF;
    }
    void readMulti(uint8_t, uint8_t *bytes, uint8_t count) {
        const world::Laser *chip = ask(count);
        for (int k = 0; k < count; k++) bytes[k] = 0xFF;
        if (chip) bytes[0] = chip->status << 3, bytes[10] = chip->range_mm >> 8, bytes[11] = chip->range_mm;
    }
    void writeReg(uint8_t, uint8_t) { clear(); }
};
