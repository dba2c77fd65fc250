#include "tools/trackctl/bench/report.h"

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

static void start_member(struct report *report, const char *key, const char *suffix)
{
    if (report->started)
        (void)fputs(",\n", stdout);
    if (key)
        printf("\"%s%s\": ", key, suffix);
    report->started = true;
}

static void put_json_number(struct report *report, const char *key, const char *suffix, double value)
{
    start_member(report, key, suffix);
    if (isfinite(value))
        printf("%.*f", decimals_for(value), value);
    else
        (void)fputs("null", stdout);
}

void report_heading(struct report *report, const char *heading)
{
    if (!report->json)
        printf("\n%s\n", heading);
    (void)fflush(stdout);
}

void report_text(struct report *report, const char *key, const char *label, const char *text)
{
    if (!report->json && label)
        printf("  %-*s%s\n", LABEL_WIDTH, label, text);
    if (!report->json || !key)
        return;
    start_member(report, key, "");
    putchar('"');
    for (; *text; text++)
        printf(*text == '"' || *text == '\\' || (unsigned char)*text < ' ' ? "\\u%04x" : "%c", *text);
    putchar('"');
}

void report_number(struct report *report, const char *key, const char *label, double value, const char *unit)
{
    if (report->json && key)
        put_json_number(report, key, "", value);
    if (!report->json && label)
        printf("  %-*s%.*f%s%s\n", LABEL_WIDTH, label, decimals_for(value), value, *unit ? " " : "", unit);
}

void report_spread(struct report *report, const char *key, const char *label, struct spread spread,
                   const char *unit)
{
    const int decimals = decimals_for(spread.median);
    if (report->json && key) {
        put_json_number(report, key, "", spread.median);
        put_json_number(report, key, "_min", spread.min);
        put_json_number(report, key, "_max", spread.max);
    }
    if (!report->json && label)
        printf("  %-*s%.*f %s (%.*f to %.*f)\n", LABEL_WIDTH, label, decimals, spread.median, unit, decimals,
               spread.min, decimals, spread.max);
}

void report_open(struct report *report, const char *key, char bracket)
{
    if (!report->json)
        return;
    start_member(report, key, "");
    putchar(bracket);
    report->started = false;
}

void report_close(struct report *report, char bracket)
{
    if (report->json)
        putchar(bracket);
    report->started = true;
}
