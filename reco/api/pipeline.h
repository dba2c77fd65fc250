/* What a detector's reconstruction tells the daemon about itself. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "reco/api/selection.h"
#include "reco/base/buffer.h"

#define TRK_MAX_PRODUCTS 3

/* One kind of result, published as its own message type. Product 0 is always made. */
struct trk_product {
    const char *name;
    uint32_t message_type;
};

enum trk_series_kind {
    TRK_SERIES_COUNTER,   /* rising totals; one bin, or one for each label */
    TRK_SERIES_GAUGE,     /* current values; one bin, or one for each label */
    TRK_SERIES_HISTOGRAM, /* equal bins from `low` to `high` */
};

/* A quantity for monitoring. */
struct trk_series {
    const char *name; /* usable as a metric name, with the unit */
    const char *help;
    enum trk_series_kind kind;
    uint32_t bins;
    double low, high;
    const char *label_name;
    const char *const *labels;
};

enum trk_module_state {
    TRK_MODULE_NORMAL,
    TRK_MODULE_DEAD,
    TRK_MODULE_HOT,
    TRK_MODULE_MASKED,
    TRK_MODULE_STATES
};

extern const char *const trk_module_state_names[TRK_MODULE_STATES];

/* How busy each module has been lately. It is too large for the stack. */
struct trk_module_map {
    uint64_t events;
    uint32_t count;
    char layer_names[64][32];
    struct trk_mapped_module {
        uint16_t number, layer;
        uint16_t ring;  /* the modules of a ring should be equally busy */
        uint16_t state; /* enum trk_module_state */
        uint64_t hits, expected_hits;
    } modules[UINT16_MAX]; /* by layer, ring and azimuth */
};

#define TRK_MAX_SUMS 16

/* What a pipeline adds up over a luminosity section: one record of doubles. */
struct trk_sums_kind {
    uint32_t section_type;
    uint32_t bytes;
    void (*add)(double sums[TRK_MAX_SUMS], struct trk_bytes result);
    /* False, with a warning, if they show that a setting does not suit the data. */
    bool (*check)(const double sums[TRK_MAX_SUMS], struct trk_error *warning);
};

enum trk_selected {
    TRK_SELECTED,
    TRK_FILTERED,
    TRK_SELECTED_ALL, /* the result is to be sent as it is */
};

struct trk_batch_capacity {
    uint32_t events;
    uint64_t input_bytes;
};

struct trk_pipeline {
    const char *name; /* also the key of its settings in the configuration */
    uint16_t wire_id;
    const struct trk_setting *settings;
    size_t settings_bytes;
    const struct trk_product *products;
    uint32_t product_count;
    const struct trk_series *series;
    uint32_t series_count;
    struct trk_batch_capacity default_capacity;
    struct trk_batch_capacity largest_capacity;
    uint32_t default_streams;
    const char *(*cause_text)(uint16_t status, uint16_t cause);
    const struct trk_sums_kind *sums; /* optional */
    /* Optional. Puts what is selected of an event's first product in `selected`. Of `raw`, the bulk sections
     * cannot be read. */
    enum trk_selected (*select)(const struct trk_selection *selection, struct trk_bytes raw,
                                struct trk_bytes result, struct trk_buffer *selected);
    const struct trk_pipeline_methods *methods; /* only the engine uses these */
};

/* Ends with NULL; the first is the default. */
extern const struct trk_pipeline *const trk_pipelines[];

/* NULL if there is none. */
const struct trk_pipeline *trk_pipeline_named(const char *name);
const struct trk_pipeline *trk_pipeline_with_id(uint16_t wire_id);
