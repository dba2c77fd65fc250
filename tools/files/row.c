/* Numbers are formatted by hand: results have millions, and printf would take longer than reconstruction. */
#include "tools/files/row.h"

#include <math.h>
#include <string.h>

static void put_digits(FILE *file, uint64_t value, int decimals)
{
    char text[48];
    char *start = text + sizeof text;
    for (int place = 0; value > 0 || place <= decimals; place++, value /= 10) {
        if (place == decimals && place > 0)
            *--start = '.';
        *--start = (char)('0' + value % 10);
    }
    (void)fwrite_unlocked(start, 1, (size_t)(text + sizeof text - start), file);
}

static void start_field(struct trk_row *row)
{
    if (!row->empty)
        (void)fputc_unlocked(',', row->file);
    row->empty = false;
    if (!row->columns)
        return;
    size_t length = strcspn(row->columns, ",");
    (void)fputc_unlocked('"', row->file);
    (void)fwrite_unlocked(row->columns, 1, length, row->file);
    (void)fputs_unlocked("\":", row->file);
    row->columns += length + (row->columns[length] == ',');
}

struct trk_row trk_csv_row(FILE *file, uint64_t event_number)
{
    put_digits(file, event_number, 0);
    return (struct trk_row){.file = file};
}

struct trk_row trk_json_row(FILE *file, const char *columns)
{
    (void)fputc_unlocked('{', file);
    return (struct trk_row){.file = file, .columns = columns, .empty = true};
}

void trk_row_integer(struct trk_row *row, int64_t value)
{
    start_field(row);
    if (value < 0)
        (void)fputc_unlocked('-', row->file);
    put_digits(row->file, value < 0 ? 0 - (uint64_t)value : (uint64_t)value, 0);
}

void trk_row_fixed(struct trk_row *row, uint64_t scaled, int decimals)
{
    for (; decimals > 0 && scaled % 10 == 0; decimals--)
        scaled /= 10;
    start_field(row);
    put_digits(row->file, scaled, decimals);
}

/* Writes the fewest decimals that read back as the same float; false if that needs more than 12. A float
 * times a power of ten up to 10^12 is exact in a double, and the division rounds as strtod does. */
static bool put_plain(FILE *file, float value)
{
    const double size = fabsf(value);
    static const double scales[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12};
    for (int decimals = 0; decimals <= 12 && size < 1 << 24; decimals++) {
        const double scale = scales[decimals];
        uint64_t digits = (uint64_t)llrint(size * scale);
        if ((float)((double)digits / scale) != (float)size)
            continue;
        if (signbit(value))
            (void)fputc_unlocked('-', file);
        put_digits(file, digits, decimals);
        return true;
    }
    return false;
}

void trk_row_float(struct trk_row *row, float value)
{
    start_field(row);
    if (row->columns && !isfinite(value))
        (void)fputs("null", row->file);
    else if (!put_plain(row->file, value))
        (void)fprintf(row->file, "%.9g", (double)value);
}

void trk_row_list(struct trk_row *row, const uint32_t *values, uint32_t count)
{
    start_field(row);
    (void)fputs_unlocked(row->columns ? "[" : "", row->file);
    for (uint32_t i = 0; i < count; i++) {
        if (i > 0)
            (void)fputc_unlocked(row->columns ? ',' : ' ', row->file);
        put_digits(row->file, values[i], 0);
    }
    (void)fputs_unlocked(row->columns ? "]" : "", row->file);
}

void trk_row_text(struct trk_row *row, const char *text)
{
    start_field(row);
    (void)fprintf(row->file, row->columns ? "\"%s\"" : "%s", text);
}

void trk_row_end(struct trk_row *row)
{
    (void)fputc_unlocked(row->columns ? '}' : '\n', row->file);
}
