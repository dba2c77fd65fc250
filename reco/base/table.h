/* Reads a CSV file row by row, in constant memory, as people and spreadsheets save it (see docs/tables.md).
 *
 *     struct trk_table *table = trk_table_open(path, columns, error);
 *     while (trk_table_next(table)) {
 *         double x = trk_table_number(table, X, -100, 100);
 *         if (trk_table_ok(table))
 *             use(x);
 *     }
 *     return trk_table_close(table);
 *
 * The first failure is written to `error` with the file, line and column, and ends the loop. */
#pragma once

#include <stdint.h>

#include "reco/base/input_file.h"

enum {
    TRK_TABLE_MAX_ROW_BYTES = 65536,
    TRK_TABLE_MAX_COLUMNS = 1024,
    TRK_TABLE_MAX_TITLE_LINES = 100, /* above the header, not counting comments and blank lines */
};

/* A list of columns ends with {0}. The functions below take an index into that list. */
struct trk_column {
    const char *name;
    bool optional;
};

struct trk_table;

/* Finds the header; NULL on failure. `path`, `columns` and `error` must outlive the table. */
struct trk_table *trk_table_open(const char *path, const struct trk_column *columns, struct trk_error *error);
/* For a file of numbers without a header, whose rows have exactly these columns, in this order. */
struct trk_table *trk_table_open_without_header(const char *path, const struct trk_column *columns,
                                                struct trk_error *error);
/* Reads a file that is open, and stays the caller's. Takes several lists of columns, ending with NULL, and
 * sets *layout to the first that the header satisfies. */
struct trk_table *trk_table_read(struct trk_input_file *file, const struct trk_column *const *layouts,
                                 uint32_t *layout, struct trk_error *error);

/* Moves to the next row that is not empty. False at the end, after a failure, and for NULL. */
bool trk_table_next(struct trk_table *table);
/* From now on trk_table_next warns of a row that failed, and goes on. If no row is sound, or none of the
 * first eleven, the table still fails. */
void trk_table_skip_bad_rows(struct trk_table *table);
uint64_t trk_table_skipped(const struct trk_table *table);
bool trk_table_ok(const struct trk_table *table);
/* Where the current row starts, from 1. */
uint64_t trk_table_line(const struct trk_table *table);
/* Frees the table. False after a failure, and for NULL. */
bool trk_table_close(struct trk_table *table);

/* Whether this row has a value in the column; before the first row, whether the header has the column. */
bool trk_table_has(const struct trk_table *table, uint32_t column);
/* Empty if there is no value. Valid until the next row. */
const char *trk_table_text(const struct trk_table *table, uint32_t column);

/* These fail, and return 0, unless the cell holds a finite number within the inclusive limits. */
double trk_table_number(struct trk_table *table, uint32_t column, double min, double max);
int64_t trk_table_integer(struct trk_table *table, uint32_t column, int64_t min, int64_t max);
uint64_t trk_table_unsigned(struct trk_table *table, uint32_t column, uint64_t max);
/* For event data, where a wild value must cost only its row. A measurement may be "nan" or "inf", and is NaN
 * if the cell is empty. An address is a whole number, and becomes UINT16_MAX if 16 bits do not hold it. */
double trk_table_measurement(struct trk_table *table, uint32_t column);
uint16_t trk_table_address(struct trk_table *table, uint32_t column);

/* Records the caller's own objection to a cell, unless there was a failure before. Returns false. */
bool trk_table_fail(struct trk_table *table, uint32_t column, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
