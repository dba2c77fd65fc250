/* One record as a CSV row or as a JSON object, so that a table's columns are listed and computed once. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct trk_row {
    FILE *file;
    const char *columns; /* for JSON, the names that are still to come; NULL for CSV */
    bool empty;
};

/* Starts a CSV row with its "event" column. */
struct trk_row trk_csv_row(FILE *file, uint64_t event_number);
/* Starts an object whose members are named by `columns`, a list with commas. */
struct trk_row trk_json_row(FILE *file, const char *columns);

void trk_row_integer(struct trk_row *row, int64_t value);
/* Exactly scaled / 10^decimals, for up to 18 decimals. */
void trk_row_fixed(struct trk_row *row, uint64_t scaled, int decimals);
/* The text reads back as the same float. */
void trk_row_float(struct trk_row *row, float value);
/* With spaces in CSV, as an array in JSON. */
void trk_row_list(struct trk_row *row, const uint32_t *values, uint32_t count);
/* `text` must need no quoting or escaping. */
void trk_row_text(struct trk_row *row, const char *text);
void trk_row_end(struct trk_row *row);
