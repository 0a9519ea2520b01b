// The Uno R4's.
struct PwmOut {
    int pin;
    explicit PwmOut(int number) : pin(number) {}
    void begin(float hz, float percent) { world::pulses[pin] = {1e6 / hz, percent / 100}; }
    void pulse_perc(float percent) { world::pulses[pin].share = percent / 100; }
};
