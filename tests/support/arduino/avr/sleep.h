enum { SLEEP_MODE_IDLE };
inline void set_sleep_mode(int) {}
inline void sleep_mode() { world::rest(); }
