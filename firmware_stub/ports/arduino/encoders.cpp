// Wheel encoders. Both edges of channel A count, and channel B, if there is one, gives the direction.
#include "drivers.h"
#include "rd_odometry.h"

#if RD_ENCODERS
namespace {

const uint8_t PINS[2][RD_ENCODERS] = {RD_LEFT_ENCODER_PINS, RD_RIGHT_ENCODER_PINS};

struct Encoder {
    Input lines[RD_ENCODERS];
    bool level;
    volatile int16_t counts;
};

Encoder encoders[2];
volatile bool ready;

}  // namespace

void encoders_begin() {
    for (uint8_t side = 0; side < 2; side++) {
        Encoder &encoder = encoders[side];
        for (uint8_t line = 0; line < RD_ENCODERS; line++) {
            pinMode(PINS[side][line], INPUT_PULLUP);
            encoder.lines[line].open(PINS[side][line]);
        }
        encoder.level = encoder.lines[0].high();
        chip_watch(PINS[side][0]);
    }
    ready = true;
}

void encoders_edge() {
    if (!ready) return;
    for (Encoder &encoder : encoders) {
        if (encoder.lines[0].high() == encoder.level) continue;
        encoder.level = !encoder.level;
        const bool backwards = RD_ENCODERS == RD_QUADRATURE && encoder.lines[RD_ENCODERS - 1].high() == encoder.level;
        encoder.counts = encoder.counts + (backwards ? -1 : 1);
    }
}

int16_t rd_port_counts(uint8_t side) {
    noInterrupts();
    const int16_t counts = encoders[side].counts;
    encoders[side].counts = 0;
    interrupts();
    return counts;
}
#else
void encoders_begin() {}

void encoders_edge() {}
#endif
