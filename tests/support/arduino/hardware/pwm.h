// The Pico's.
enum { GPIO_FUNC_PWM };
inline struct Slice {
    double tick_us, ticks;
    bool enabled;
} slices[8];
inline unsigned pwm_gpio_to_slice_num(unsigned pin) { return pin / 2 % 8; }
inline void pwm_set_clkdiv(unsigned slice, float divider) { slices[slice].tick_us = 1e6 * divider / rp2040.f_cpu(); }
inline void pwm_set_wrap(unsigned slice, uint16_t top) { slices[slice].ticks = top + 1; }
inline void pwm_set_enabled(unsigned slice, bool on) { slices[slice].enabled = on; }
inline void gpio_set_function(unsigned pin, int) {
    const auto &slice = slices[pwm_gpio_to_slice_num(pin)];
    world::pulses[pin].period_us = slice.enabled * slice.ticks * slice.tick_us;
}
inline void pwm_set_gpio_level(unsigned pin, uint16_t level) {
    world::pulses[pin].share = level / slices[pwm_gpio_to_slice_num(pin)].ticks;
}
