#include "laser.h"

struct VL53L1X : PololuLaser {
    enum DistanceMode { Short, Medium, Long };
    enum RangeStatus {
        RangeValid,
        SigmaFail,
        SignalFail,
        RangeValidMinRangeClipped,
        OutOfBoundsFail,
        HardwareFail,
        RangeValidNoWrapCheckFail,
        WrapTargetFail,
        None = 255
    };
    struct {
        RangeStatus range_status;
    } ranging_data;
    bool calibrated = false;

    void setDistanceMode(DistanceMode) { tell(); }
    void setMeasurementTimingBudget(uint32_t) { tell(); }
    bool dataReady() {
        const world::Laser *chip = ask(1);
        return chip && chip->ready();
    }
    uint16_t read(bool) {
        const world::Laser *chip = ask(17);
        for (int k = 0; k < (calibrated ? 1 : 10); k++) tell();
        calibrated = true;
        ranging_data.range_status = chip ? RangeStatus(chip->status) : None;
        clear();
        return chip ? chip->range_mm : 64351;
    }
};
