enum { ESP_OK };
struct esp_task_wdt_config_t {
    uint32_t timeout_ms, idle_core_mask;
    bool trigger_panic;
};
inline esp_task_wdt_config_t task_watchdog = {5000, 1, true};
inline int esp_task_wdt_reconfigure(const esp_task_wdt_config_t *config) { return task_watchdog = *config, ESP_OK; }
inline int esp_task_wdt_init(const esp_task_wdt_config_t *) { return -1; } // The core has done so already.
inline void esp_task_wdt_add(void *) { world::start_watchdog(task_watchdog.trigger_panic * task_watchdog.timeout_ms); }
inline void esp_task_wdt_reset() { world::feed_watchdog(); }
