// What the stand-ins for Pololu's two libraries share. Each makes as many transfers as the real call does.
#pragma once
#include <Arduino.h>
#include <Wire.h>

namespace world {
struct Laser {
    int xshut, range_mm, status;
    bool plugged, ranging;
    uint8_t address;
    uint32_t cleared_ms;

    bool ready() const { return ranging && millis() - cleared_ms >= 33; }
};
// The one sensor that answers, or none.
Laser *transfer(uint8_t address, int bytes);
} // namespace world

class PololuLaser {
   public:
    uint8_t last_status = 0;

    void setTimeout(uint16_t) {}
    bool init() {
        if (!ask(1)) return false;
        for (int k = 0; k < 150; k++) tell();
        return true;
    }
    void setAddress(uint8_t wanted) {
        if (world::Laser *chip = tell()) chip->address = wanted;
        address = wanted;
    }
    void startContinuous(uint32_t = 0) {
        if (world::Laser *chip = tell()) chip->ranging = true, chip->cleared_ms = millis();
    }

   protected:
    uint8_t address = 0x29;

    world::Laser *tell() {
        world::Laser *chip = world::transfer(address, 3);
        last_status = chip ? 0 : 2;
        return chip;
    }
    // As in the real ones, last_status tells only of the first half.
    world::Laser *ask(int bytes) { return tell(), world::transfer(address, bytes); }
    void clear() {
        if (world::Laser *chip = tell()) chip->cleared_ms = millis();
    }
};
