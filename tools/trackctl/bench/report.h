/* The benchmark's figures on standard output as they come: as a table, or as one JSON object. */
#ifndef TOOLS_TRACKCTL_BENCH_REPORT_H
#define TOOLS_TRACKCTL_BENCH_REPORT_H

#include <stdbool.h>
#include <stddef.h>

#define MAX_REPEATS 99

struct spread {
    double median, min, max;
};

/* Sorts the values; there must be at least one. */
struct spread spread_of(double *values, size_t count);

struct report {
    bool json;
    bool started; /* the open object has a member */
};

/* Keys are for the JSON and labels for the table; a NULL one leaves the figure out there. */
void report_heading(struct report *report, const char *heading);
void report_text(struct report *report, const char *key, const char *label, const char *text);
void report_number(struct report *report, const char *key, const char *label, double value, const char *unit);
/* In JSON: the median as KEY, with KEY_min and KEY_max. */
void report_spread(struct report *report, const char *key, const char *label, struct spread spread,
                   const char *unit);

/* JSON alone: opens an object or a list with '{' or '[', and closes it with '}' or ']'. Items have no key. */
void report_open(struct report *report, const char *key, char bracket);
void report_close(struct report *report, char bracket);

#endif
