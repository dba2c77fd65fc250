/* The parts of `trackctl bench`. Each measures, then adds its figures to the report. */
#pragma once

#include <jansson.h>

#include "tools/cli/engine_handle.h"
#include "tools/pipelines/raw_file.h"

/* The benchmark's figures: printed as a table while they come, or collected in a JSON object. */
#define MAX_REPEATS 99

struct spread {
    double median, min, max;
};

/* Sorts the values; there must be at least one. */
struct spread spread_of(double *values, size_t count);

struct report {
    json_t *object; /* NULL prints the table; Jansson ignores what is added to NULL */
};

/* Keys are for the JSON and labels for the table. A NULL label leaves the figure out of the table. */
void report_heading(struct report *report, const char *heading);
void report_text(struct report *report, const char *key, const char *label, const char *text);
void report_number(struct report *report, const char *key, const char *label, double value, const char *unit);
/* In JSON: the median as KEY, with KEY_min and KEY_max. */
void report_spread(struct report *report, const char *key, const char *label, struct spread spread,
                   const char *unit);

/* Adds a nested object, which `report` owns. */
struct report report_member(struct report *report, const char *key);

struct bench_request {
    const char *raw_path;
    uint64_t sample_events;
    double seconds;
    uint32_t repeats;
    bool json, confirmed;
    struct trk_text_list only, skip;
    double socket_seconds, rate_hz;
    uint32_t segments;
    uint32_t inputs, outputs; /* 0 for what suits the transport */
    uint32_t sources, pack;
};

struct bench {
    struct bench_request request;
    struct trk_engine_flags flags;
    struct trk_sample sample;
    const struct trk_pipeline *pipeline;
    struct trk_engine_options options; /* resolved: no defaults left, and not AUTO */
    struct report report;
    uint64_t events_not_ok;
    double engine_events_per_s; /* 0 until measured */
};

/* The throughput of one engine with every stream busy. */
struct throughput {
    struct spread events_per_s, bytes_per_s, items_per_s;
    double events_per_batch, batch_ms;
    uint64_t device_bytes;
};

bool bench_throughput(struct bench *bench, const struct trk_engine_options *options, double seconds,
                      uint32_t repeats, struct throughput *throughput, struct trk_error *error);

bool bench_engine(struct bench *bench, struct trk_error *error);
bool bench_stages(struct bench *bench, struct trk_error *error);
bool bench_latency(struct bench *bench, struct trk_error *error);
bool bench_sweep(struct bench *bench, struct trk_error *error);
bool bench_sockets(struct bench *bench, struct trk_error *error);
bool bench_socket_latency(struct bench *bench, struct trk_error *error);
bool bench_shm(struct bench *bench, struct trk_error *error);
bool bench_shm_latency(struct bench *bench, struct trk_error *error);
