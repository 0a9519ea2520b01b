// The Uno R4's.
inline struct WDTimer {
    void begin(uint32_t ms) { world::start_watchdog(ms); }
    void refresh() { world::feed_watchdog(); }
} WDT;
