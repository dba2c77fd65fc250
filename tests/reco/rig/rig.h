/* The pixel pipeline as a black box: events made by hand go in, decoded results come out. One rig to a test.
 */
#ifndef TESTS_RECO_RIG_RIG_H
#define TESTS_RECO_RIG_RIG_H

#include "pixel/fed_format.h"
#include "pixel/response.h"
#include "pixel/settings.h"
#include "support/backends.h"
#include "trackd/pixel.h"

/* The first module of some layers, and an ADC value that passes every charge cut alone. */
enum {
    B1 = 0,
    B2 = 96,
    B3 = 320,
    B4 = 672,
    DISK = 1184,
    BRIGHT = 150,
};

extern struct rig {
    struct trk_conditions conditions;
    struct trk_pixel_settings settings;
    struct trk_engine_options options;
    struct trk_engine *engine;
    struct trk_setup *setup;
    struct trk_batch *batch;
    struct trk_response *response;
    struct trk_packer *packer; /* the response's */
    struct trk_random random;
} rig;

/* A suite's .init and .fini. Between rig_prepare and rig_start a test may change the first three members. */
void rig_prepare(void);
void rig_finish(void);
void rig_start(enum trk_backend_kind backend);
/* Takes up changed settings or conditions, on the same engine. */
void rig_reload(void);
/* Only needed before a second start. */
void rig_stop(void);

/* Whatever the rig returns lasts until the test ends. */
void *rig_allocate(size_t count, size_t item_bytes);

struct outcome {
    uint16_t status, cause;
    struct trk_pixel_counts counts;
    const struct trk_hit *hits;
    const struct trk_track *tracks;
    const struct trk_vertex *vertices;
    const struct trk_fed_error *errors;
    struct trk_bytes products[TRK_MAX_PRODUCTS];
};

/* Also checks what must hold of any result: counts, order, references, and no NaN. */
struct outcome outcome_of(const struct trk_batch_event *event);
struct outcome run_body(struct trk_bytes body);
/* On the GPU, also expects the bytes that the CPU gives. */
const struct outcome *run_batch(const struct trk_bytes *bodies, uint32_t count);
/* Expects the status OK. */
struct outcome run_ok(struct trk_bytes body);
void expect_same_bytes(const struct outcome *a, const struct outcome *b);

/* These add to the next event; packed_event ends it. */
void fire(uint32_t module, uint32_t row, uint32_t column, uint32_t adc);
struct trk_trace shoot(double z_cm, double pt_gev, double eta, double phi_rad, int charge);
void shoot_vertex(double z_cm, int count, double pt_gev);
struct trk_bytes packed_event(void);
struct trk_bytes simulated_event(double pileup, uint64_t number);

/* The track whose hits all lie on the trace; NULL if there is none. */
const struct trk_track *track_on(const struct outcome *outcome, const struct trk_trace *trace);

struct trk_fed_word word_for(uint32_t module, uint32_t row, uint32_t column, uint32_t adc);
/* What the specification makes of an ADC value; the pipeline may round it one electron otherwise. */
uint32_t electrons_for(uint32_t module, uint32_t row, uint32_t column, uint32_t adc);

struct fragment {
    uint32_t fed_id;
    uint32_t count;
    uint64_t *words;
};

/* With a good header, trailer and CRC, which a test may then spoil. */
struct fragment framed(uint32_t fed_id, const uint32_t *payload, size_t count);
struct trk_bytes event_of(const struct fragment *fragments, size_t count);
/* Copies of a packed event's fragments; there is room for TRK_FEDS. */
struct fragment *fragments_of(struct trk_bytes body, size_t *count);

#endif
