/* The benchmark's figures: printed as a table while they come, or collected in a JSON object. */
#ifndef TOOLS_TRACKCTL_BENCH_REPORT_H
#define TOOLS_TRACKCTL_BENCH_REPORT_H

#include <jansson.h>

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

#endif
