/* What is wired to an emulated board: HC-SR04s, their multiplexers, and wheel encoders. Times are in microseconds. */
#include <stdint.h>

#define BURST_US 450
#define MIN_TRIGGER_US 10
#define NEVER 1e18

typedef struct {
    int trigger, echo; /* Arduino pin numbers. */
    int address;       /* The multiplexer setting that connects it, or -1 if it is wired straight in. */
    int echo_us;       /* 0 never answers, and -1 is unplugged. */
    int level, trigger_level, pings;
    double triggered, due;
} sonar;

typedef struct {
    int pins[2];           /* B is -1 if there is none. */
    double rate, position; /* In quarters of a pulse, and those a microsecond. */
    double since;
    long quarter;
} encoder;

typedef struct parts {
    sonar sonars[16];
    encoder encoders[2];
    int sonar_count, encoder_count, select[2], address;
} parts;

/* Each emulator supplies these. Its board begins with its parts. */
static void drive_pin(parts *p, int pin, int level);
static double time_of(parts *p);
static void reschedule(parts *p);

static void show_echo(parts *p, sonar *s) {
    if (s->address < 0 || s->address == p->address) drive_pin(p, s->echo, s->level || s->echo_us < 0);
}

static double next_edge(const encoder *e) {
    return e->rate ? e->since + (e->quarter + (e->rate > 0) - e->position) / e->rate : NEVER;
}

static double next_event(const parts *p) {
    double next = NEVER;
    for (int k = 0; k < p->sonar_count; k++) next = p->sonars[k].due < next ? p->sonars[k].due : next;
    for (int k = 0; k < p->encoder_count; k++)
        next = next_edge(p->encoders + k) < next ? next_edge(p->encoders + k) : next;
    return next;
}

static void show_quarter(parts *p, encoder *e) {
    drive_pin(p, e->pins[0], (e->quarter + 1) >> 1 & 1); /* Going forward, A leads. */
    if (e->pins[1] >= 0) drive_pin(p, e->pins[1], e->quarter >> 1 & 1);
}

static void run_events(parts *p, double now) {
    for (sonar *s = p->sonars; s < p->sonars + p->sonar_count; s++) {
        if (s->due > now) continue;
        s->level = !s->level && s->echo_us > 0;
        s->due = s->level ? s->due + s->echo_us : NEVER;
        show_echo(p, s);
    }
    for (encoder *e = p->encoders; e < p->encoders + p->encoder_count; e++) {
        if (next_edge(e) > now) continue;
        e->quarter += e->rate > 0 ? 1 : -1;
        show_quarter(p, e);
    }
}

static void on_output(parts *p, int pin, int high) {
    const double now = time_of(p);
    for (int bit = 0; bit < 2; bit++) {
        if (pin == p->select[bit]) p->address = (p->address & ~(1 << bit)) | high << bit;
    }
    for (sonar *s = p->sonars; s < p->sonars + p->sonar_count; s++) {
        if (pin == p->select[0] || pin == p->select[1]) show_echo(p, s);
        if (pin != s->trigger || high == s->trigger_level) continue;
        s->trigger_level = high;
        if (high) {
            s->triggered = now;
        } else if (s->due == NEVER && now - s->triggered >= MIN_TRIGGER_US) {
            s->due = now + BURST_US;
            s->pings++;
        }
    }
    reschedule(p);
}

void wire_selects(parts *p, int low, int high) { p->select[0] = low, p->select[1] = high; }

void wire_sonar(parts *p, int trigger, int echo, int address) {
    sonar *s = &p->sonars[p->sonar_count++];
    s->trigger = trigger, s->echo = echo, s->address = address, s->due = NEVER;
    show_echo(p, s);
}

void wire_encoder(parts *p, int a, int b) {
    encoder *e = &p->encoders[p->encoder_count++];
    e->pins[0] = a, e->pins[1] = b, e->position = 0.5;
    show_quarter(p, e);
}

void set_echo(parts *p, int channel, int echo_us) {
    p->sonars[channel].echo_us = echo_us;
    show_echo(p, &p->sonars[channel]);
}

/* A count is an edge of channel A. */
void set_counts_s(parts *p, int side, double counts_s) {
    encoder *e = &p->encoders[side];
    e->position += e->rate * (time_of(p) - e->since);
    e->since = time_of(p), e->rate = 2e-6 * counts_s;
    reschedule(p);
}

void set_pin(parts *p, int pin, int level) { drive_pin(p, pin, level); }
int pings_of(parts *p, int channel) { return p->sonars[channel].pings; }
double now_us(parts *p) { return time_of(p); }
