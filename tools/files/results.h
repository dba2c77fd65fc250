/* Writes the results of any pipeline as CSV files, JSON or text. Each call takes one event of one RECO, HITS
 * or ERRS message, so an event's products may arrive apart and in any order. */
#ifndef TOOLS_FILES_RESULTS_H
#define TOOLS_FILES_RESULTS_H

#include "tools/api/pipeline_tools.h"

/* A section of no records if the body has none of this type. */
struct trk_section trk_section_or_empty(struct trk_bytes body, uint32_t type);

/* All zero but for a MALFORMED status if the body has no such record. */
struct trk_result_record trk_result_of(struct trk_bytes body);
/* "ok", "malformed", "too_large", "over_limit", "unsupported" or "unknown". */
const char *trk_status_name(uint16_t status);
/* The pipeline's words for the cause; empty if there is none. */
const char *trk_cause_text(const struct trk_pipeline_tools *tools, struct trk_result_record result);

/* Each writes one line. Of the header they use the type, the run and the luminosity section. */
void trk_result_write_json(FILE *file, const struct trk_pipeline_tools *tools,
                           const struct trk_header *header, const struct trk_event *event);
void trk_result_write_text(FILE *file, const struct trk_pipeline_tools *tools,
                           const struct trk_header *header, const struct trk_event *event);

/* Whether any of the tables named, as for trk_csv_open, is filled from this type of message. */
bool trk_tables_want(const struct trk_pipeline_tools *tools, const char *table_names, uint32_t message_type);

struct trk_csv;

/* Makes the folder if need be. `table_names` is a list with commas, such as "events,tracks"; NULL means all.
 */
struct trk_csv *trk_csv_open(const struct trk_pipeline_tools *tools, const char *folder,
                             const char *table_names, struct trk_error *error);
bool trk_csv_wants(const struct trk_csv *csv, uint32_t message_type);
bool trk_csv_write(struct trk_csv *csv, const struct trk_header *header, const struct trk_event *event,
                   struct trk_error *error);
/* Takes NULL. False if the files could not be completed. */
bool trk_csv_close(struct trk_csv *csv, struct trk_error *error);

#endif
