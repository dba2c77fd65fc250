#include "tools/trackctl/bench/bench.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    LABEL_WIDTH = 38
};

static int rising(const void *a, const void *b)
{
    const double left = *(const double *)a;
    const double right = *(const double *)b;
    return (left > right) - (left < right);
}

struct spread spread_of(double *values, size_t count)
{
    qsort(values, count, sizeof *values, rising);
    return (struct spread){(values[(count - 1) / 2] + values[count / 2]) / 2, values[0], values[count - 1]};
}

/* Whole numbers as they are, others to about four digits. */
static int decimals_for(double value)
{
    return value == floor(value) ? 0 : (int)fmin(fmax(3 - floor(log10(fabs(value))), 0), 9);
}

static void set_number(struct report *report, const char *key, const char *suffix, double value)
{
    char name[128];
    (void)snprintf(name, sizeof name, "%s%s", key, suffix);
    const double scale = pow(10, decimals_for(value));
    const double rounded = round(value * scale) / scale;
    json_t *number = scale == 1 && isfinite(value) ? json_integer((json_int_t)rounded) : json_real(rounded);
    json_object_set_new(report->object, name, number ? number : json_null());
}

void report_heading(struct report *report, const char *heading)
{
    if (!report->object)
        printf("\n%s\n", heading);
    (void)fflush(stdout);
}

void report_text(struct report *report, const char *key, const char *label, const char *text)
{
    json_object_set_new(report->object, key, json_string(text));
    if (!report->object && label)
        printf("  %-*s%s\n", LABEL_WIDTH, label, text);
}

void report_number(struct report *report, const char *key, const char *label, double value, const char *unit)
{
    set_number(report, key, "", value);
    if (!report->object && label)
        printf("  %-*s%.*f%s%s\n", LABEL_WIDTH, label, decimals_for(value), value, *unit ? " " : "", unit);
}

void report_spread(struct report *report, const char *key, const char *label, struct spread spread,
                   const char *unit)
{
    const int decimals = decimals_for(spread.median);
    set_number(report, key, "", spread.median);
    set_number(report, key, "_min", spread.min);
    set_number(report, key, "_max", spread.max);
    if (!report->object)
        printf("  %-*s%.*f %s (%.*f to %.*f)\n", LABEL_WIDTH, label, decimals, spread.median, unit, decimals,
               spread.min, decimals, spread.max);
}

struct report report_member(struct report *report, const char *key)
{
    json_object_set_new(report->object, key, json_object());
    return (struct report){json_object_get(report->object, key)};
}
