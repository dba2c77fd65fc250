/* What a detector's reconstruction tells the daemon about itself. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "reco/api/settings.h"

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
    TRK_SERIES_MAP,       /* rising totals for detector elements, laid out by `panels` */
};

/* A part of a map: `columns` x `rows` elements from `first_bin` on, row by row. Dead and hot elements are
 * found by comparison within a column, so its elements should have similar rates. Panels that share a title
 * are drawn as one. */
struct trk_map_panel {
    const char *title;
    uint32_t first_bin, columns, rows;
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
    const struct trk_map_panel *panels;
    uint32_t panel_count;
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
    const struct trk_pipeline_methods *methods; /* only the engine uses these */
};

/* Ends with NULL; the first is the default. */
extern const struct trk_pipeline *const trk_pipelines[];

/* NULL if there is none. */
const struct trk_pipeline *trk_pipeline_named(const char *name);
const struct trk_pipeline *trk_pipeline_with_id(uint16_t wire_id);
