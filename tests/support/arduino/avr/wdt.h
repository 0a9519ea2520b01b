enum { WDTO_120MS = 128 };
inline void wdt_enable(int ms) { world::start_watchdog(ms); }
inline void wdt_disable() { world::start_watchdog(0); }
inline void wdt_reset() { world::feed_watchdog(); }
