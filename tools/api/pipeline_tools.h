/* What a pipeline provides to trackctl: its file formats, its simulator and its result writers. A "bare" file
 * is one in the detector's own format, such as raw.bin, and not a recording. */
#pragma once

#include <stdio.h>

#include "reco/api/pipeline.h"
#include "reco/base/buffer.h"
#include "reco/base/error.h"
#include "tools/api/file_format.h"
#include "tools/cli/options.h"

/* One CSV file. Its first column is "event". A list of these ends with a NULL name. */
struct trk_csv_table {
    const char *name;      /* without ".csv" */
    const char *columns;   /* the header line, without a line end */
    uint32_t message_type; /* of the results that fill it */
};

struct trk_row;

struct trk_simulation {
    uint64_t seed;
    const char *conditions_path; /* NULL for the built-in ones */
    const char *truth_folder;    /* an existing folder for truth files, or NULL for none */
    const void *options;         /* the struct that trk_simulator_tools.options describes */
    const char *folder;          /* an existing folder for other files, or NULL for none */
};

struct trk_simulator_tools {
    const struct trk_option *options; /* of `trackctl simulate`, beyond those common to all pipelines */
    size_t options_bytes;
    void *(*open)(const struct trk_simulation *simulation, struct trk_error *error);
    /* Appends the event's body. Numbers count from 1. */
    bool (*next)(void *simulator, uint64_t event_number, struct trk_buffer *body, struct trk_error *error);
    /* Frees the simulator. False if the truth files could not be written. */
    bool (*close)(void *simulator, struct trk_error *error);
};

/* Result bodies may come from the network, so only their section lengths have been checked. The writers
 * return no errors; the caller checks ferror. */
struct trk_pipeline_tools {
    const char *name; /* the pipeline's */

    /* The formats of bare files, in the order in which they are tried. The last takes any file. */
    const struct trk_file_format *const *formats;
    /* Optional: the names of the files that a folder stands for. The first pattern that matches is used. */
    const char *const *folder_patterns;
    /* Writes a simulated event to a bare file. If it is NULL or refuses, `simulate` writes a recording. */
    bool (*write_bare)(FILE *file, struct trk_bytes body);
    struct trk_simulator_tools simulator;
    /* Appends piece `index` of a raw body that is split `count` ways, for several sources or parts. Joined in
     * any order, the pieces give the same result as the body. False if memory ran out. */
    bool (*split)(struct trk_bytes body, uint32_t index, uint32_t count, struct trk_buffer *piece);

    const struct trk_csv_table *tables;
    /* Writes the rows of tables[table] for one event. */
    void (*write_rows)(FILE *file, size_t table, uint64_t event_number, struct trk_bytes body);
    /* A RECO body has a section with one record of 32-bit counts. They are the pipeline's columns of
     * events.csv. */
    uint32_t counts_section;
    size_t counts_bytes;
    const char *count_columns;
    /* Optional: further columns of events.csv, after the node's id, and their values for a RECO body. */
    const char *event_columns;
    void (*put_event)(struct trk_row *row, struct trk_bytes body);
    /* Optional: a JSON object with the pipeline's part of a summary. */
    struct json_t *(*summary_json)(struct trk_bytes payload);
    /* The pipeline's other members of a result's JSON object, each after a comma. */
    void (*write_json)(FILE *file, uint32_t message_type, struct trk_bytes body);
    /* A few words on a result, with no line end. */
    void (*write_text)(FILE *file, uint32_t message_type, struct trk_bytes body);
    /* Input faults that leave the status ok: their name, and their number in a RECO body. `reco` warns of
     * them. */
    const char *fault_name;
    uint64_t (*count_faults)(struct trk_bytes body);

    /* Optional: one event as SVG, from trk_setup_parameters and the bodies of all the pipeline's products. */
    void (*draw)(FILE *file, const void *parameters, uint64_t event_number, const struct trk_bytes *products);
    /* Optional: an event's rows of a TrackML submission, from its source_hits and all its products. */
    bool (*write_submission)(FILE *file, uint64_t event_number, struct trk_bytes source_hits,
                             const struct trk_bytes *products, struct trk_error *error);
    /* Optional: a unit such as "digits", and its count in a RECO body. `bench` reports its rate. */
    const char *item_name;
    uint64_t (*count_items)(struct trk_bytes body);
};

static inline const struct trk_pipeline *trk_tools_pipeline(const struct trk_pipeline_tools *tools)
{
    return trk_pipeline_named(tools->name);
}
