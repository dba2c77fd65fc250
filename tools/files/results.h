/* Writes the results of any pipeline as CSV files, JSON or text. Each call takes one event of one RECO, HITS
 * or ERRS message, so an event's products may arrive apart and in any order. */
#pragma once

#include "tools/api/pipeline_tools.h"
#include "tools/files/row.h"

/* A section of no records if the body has none of this type. */
struct trk_section trk_section_or_empty(struct trk_bytes body, uint32_t type);

/* The body's result record. If there is none, its status is MALFORMED and the rest is zero. */
struct trk_result_record trk_result_of(struct trk_bytes body);
/* "ok", "malformed", "too_large", "over_limit", "unsupported", "set_aside" or "unknown". */
const char *trk_status_name(uint16_t status);
/* The pipeline's words for the cause; empty if there is none. */
const char *trk_cause_text(const struct trk_pipeline_tools *tools, struct trk_result_record result);

/* Adds the body's counts, or zeros if it has none. */
void trk_put_counts(struct trk_row *row, const struct trk_pipeline_tools *tools, struct trk_bytes body);

/* Each writes one line. They use only the header's type, source, run and luminosity section. */
void trk_result_write_json(FILE *file, const struct trk_pipeline_tools *tools,
                           const struct trk_header *header, const struct trk_event *event);
void trk_result_write_text(FILE *file, const struct trk_pipeline_tools *tools,
                           const struct trk_header *header, const struct trk_event *event);

/* Whether this message type fills one of `table_names` (see trk_csv_open). */
bool trk_tables_want(const struct trk_pipeline_tools *tools, const char *table_names, uint32_t message_type);

/* Fails if trk_csv_open would destroy the input, or would replace tables although the input has no event. */
bool trk_csv_check_folder(const struct trk_pipeline_tools *tools, const char *folder, const char *table_names,
                          const char *input_path, bool has_events, struct trk_error *error);

struct trk_csv;

/* Creates the folder if needed. `table_names` is a list such as "events,tracks"; NULL means all. */
struct trk_csv *trk_csv_open(const struct trk_pipeline_tools *tools, const char *folder,
                             const char *table_names, struct trk_error *error);
bool trk_csv_write(struct trk_csv *csv, const struct trk_header *header, const struct trk_event *event,
                   struct trk_error *error);
/* Hands what has been written to the kernel. */
bool trk_csv_flush(struct trk_csv *csv, struct trk_error *error);
/* Accepts NULL. False if the files could not be completed. */
bool trk_csv_close(struct trk_csv *csv, struct trk_error *error);
