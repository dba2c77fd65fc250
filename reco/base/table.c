#include "reco/base/table.h"

#include <csv.h>
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SEPARATORS ",;\t| " /* tried on the header in this order */
#define NO_COLUMN UINT32_MAX

enum {
    BLOCK_BYTES = 32768,
    MAX_WARNINGS = 10,
};

struct trk_table {
    struct trk_error *error;
    bool failed, only_row_failed, skips_bad_rows;
    uint64_t row_count, skipped_count;

    struct trk_input_file *file, own_file;
    iconv_t from_utf16; /* NULL for 8-bit text */
    char raw[BLOCK_BYTES], decoded[2 * BLOCK_BYTES];
    size_t undecoded_bytes;
    const char *next, *end;
    bool after_cr;
    uint64_t line_number;
    char line[TRK_TABLE_MAX_ROW_BYTES + 1];

    struct csv_parser parser;
    const struct trk_column *columns;
    uint32_t positions[TRK_TABLE_MAX_COLUMNS]; /* of `columns` in a row, or NO_COLUMN */
    uint32_t header_width;
    uint32_t comment_position; /* from this cell on, '#' starts a comment; earlier it may be part of a note */
    bool has_decimal_commas;

    char row[TRK_TABLE_MAX_ROW_BYTES + 2];
    const char *cells[TRK_TABLE_MAX_COLUMNS];
    size_t row_bytes;
    uint32_t cell_count, width; /* the width leaves out empty cells at the end */
    bool in_comment, row_ended;
    bool holds_first_row; /* without a header, opening has read it already */
};

bool trk_table_fail(struct trk_table *table, uint32_t column, const char *format, ...)
{
    if (table->failed)
        return false;
    table->failed = true;
    table->only_row_failed = column != NO_COLUMN;
    char cause[sizeof table->error->text];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    if (column == NO_COLUMN)
        return trk_fail(table->error, "%s:%" PRIu64 ": %s", table->file->path, table->line_number, cause);
    return trk_fail(table->error, "%s:%" PRIu64 ": column %s: %s", table->file->path, table->line_number,
                    table->columns[column].name, cause);
}

static bool read_block(struct trk_table *table)
{
    char *in = table->raw;
    size_t bytes = table->undecoded_bytes;
    bytes += trk_input_file_read(table->file, in + bytes, BLOCK_BYTES - bytes);
    if (table->file->failure)
        return trk_table_fail(table, NO_COLUMN, "cannot read: %s", table->file->failure);
    bool is_first = !table->next;
    if (is_first && (memcmp(in, "\xFF\xFE", 2) == 0 || memcmp(in, "\xFE\xFF", 2) == 0)) {
        iconv_t converter = iconv_open("UTF-8", "UTF-16");
        if ((intptr_t)converter == -1)
            return trk_table_fail(table, NO_COLUMN, "cannot convert from UTF-16: %s", strerror(errno));
        table->from_utf16 = converter;
    }
    table->next = is_first && memcmp(in, "\xEF\xBB\xBF", 3) == 0 ? in + 3 : in;
    table->end = in + bytes;
    if (table->from_utf16) {
        char *out = table->decoded;
        iconv(table->from_utf16, &in, &bytes, &out, &(size_t){sizeof table->decoded});
        if (bytes > 0 && out == table->decoded)
            return trk_table_fail(table, NO_COLUMN, "the UTF-16 text is damaged or cut short");
        memmove(table->raw, in, bytes);
        table->undecoded_bytes = bytes;
        table->next = table->decoded;
        table->end = out;
    }
    return table->next < table->end;
}

/* Reads up to LF, CR or CR LF. False at the end of the file and on failure. */
static bool read_line(struct trk_table *table)
{
    table->line_number++;
    size_t length = 0;
    while (table->next != table->end || read_block(table)) {
        char c = *table->next++;
        bool ends_crlf = c == '\n' && table->after_cr;
        table->after_cr = c == '\r';
        table->line[length] = '\0';
        if (ends_crlf)
            continue;
        if (c == '\n' || c == '\r')
            return true;
        if (c == '\0')
            return trk_table_fail(table, NO_COLUMN,
                                  "a zero byte: the file is damaged, or is not text (save it as UTF-8)");
        if (length == TRK_TABLE_MAX_ROW_BYTES)
            return trk_table_fail(table, NO_COLUMN, "the line is longer than %zu bytes", length);
        table->line[length++] = c;
    }
    table->line[length] = '\0';
    if (length == 0 || table->failed)
        return false;
    warnx("warning: %s:%" PRIu64 ": the last line has no line end; the file may be cut short",
          table->file->path, table->line_number);
    return true;
}

/* A spreadsheet's error values start with '#' too, and are data. */
static bool is_comment(const char *text)
{
    static const char *const errors[] = {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"};
    for (size_t i = 0; i < sizeof errors / sizeof *errors; i++)
        if (strncmp(text, errors[i], strlen(errors[i])) == 0)
            return false;
    return *text == '#';
}

static bool read_content_line(struct trk_table *table)
{
    while (read_line(table)) {
        const char *start = table->line + strspn(table->line, " \t");
        if (*start != '\0' && !is_comment(start + (*start == '"')))
            return true;
    }
    return false;
}

static void add_cell(void *data, size_t bytes, void *context)
{
    struct trk_table *table = context;
    /* An empty cell without quotes is NULL. Several blanks count as one separator. */
    if (table->in_comment || (!data && csv_get_delim(&table->parser) == ' '))
        return;
    const char *text = data ? data : "";
    const char *comment = table->cell_count >= table->comment_position ? memchr(text, '#', bytes) : NULL;
    table->in_comment = comment != NULL;
    bytes = comment ? (size_t)(comment - text) : bytes;
    while (bytes > 0 && isspace((unsigned char)text[bytes - 1]))
        bytes--;
    for (; bytes > 0 && isspace((unsigned char)*text); bytes--)
        text++;
    if (table->cell_count < TRK_TABLE_MAX_COLUMNS) {
        char *cell = memcpy(table->row + table->row_bytes, text, bytes);
        cell[bytes] = '\0';
        table->cells[table->cell_count] = cell;
        table->row_bytes += bytes + 1;
    }
    table->cell_count++;
    table->width = bytes > 0 ? table->cell_count : table->width;
}

static void end_row(int terminator, void *context)
{
    (void)terminator;
    ((struct trk_table *)context)->row_ended = true;
}

/* Splits the current line into cells. Below the header, a quoted cell may run on over further lines. */
static bool split_row(struct trk_table *table)
{
    table->row_bytes = table->cell_count = table->width = 0;
    table->in_comment = table->row_ended = false;
    const uint64_t first_line = table->line_number;
    size_t total = 0;
    do {
        size_t length = strlen(table->line);
        if (csv_get_delim(&table->parser) == ' ')
            for (char *tab = table->line; (tab = strchr(tab, '\t'));)
                *tab = ' ';
        total += length + 1;
        if (total > TRK_TABLE_MAX_ROW_BYTES + 1)
            break;
        if (csv_parse(&table->parser, table->line, length, add_cell, end_row, table) != length ||
            csv_parse(&table->parser, "\n", 1, add_cell, end_row, table) != 1)
            return trk_table_fail(table, NO_COLUMN, "%s", csv_strerror(csv_error(&table->parser)));
        if (table->row_ended || table->in_comment || table->header_width == 0)
            return csv_fini(&table->parser, add_cell, end_row, table) == 0;
    } while (read_line(table));
    table->line_number = first_line;
    return trk_table_fail(table, NO_COLUMN, "a quote is not closed within the file, or within %d bytes",
                          TRK_TABLE_MAX_ROW_BYTES);
}

/* Ignores letter case, spaces, '_', '-' and a comment. */
static bool is_named(const char *cell, const char *name)
{
    for (;; cell++, name++) {
        cell += strspn(cell, " _-");
        name += strspn(name, " _-");
        if (*name == '\0')
            return *cell == '\0' || *cell == '#';
        if (tolower((unsigned char)*cell) != tolower((unsigned char)*name))
            return false;
    }
}

static uint32_t find_cell(const struct trk_table *table, const char *name, uint32_t first)
{
    for (uint32_t i = first; i < table->width && i < TRK_TABLE_MAX_COLUMNS; i++)
        if (is_named(table->cells[i], name))
            return i;
    return NO_COLUMN;
}

/* The line that came closest to being a header, for the error message. */
struct closest_header {
    const struct trk_column *columns;
    uint32_t found_count;
    const char *missing;
    uint64_t line_number;
};

static bool is_header(struct trk_table *table, const struct trk_column *columns,
                      struct closest_header *closest)
{
    struct closest_header match = {.columns = columns, .line_number = table->line_number};
    for (uint32_t i = 0; columns[i].name; i++) {
        table->positions[i] = find_cell(table, columns[i].name, 0);
        match.found_count += table->positions[i] != NO_COLUMN;
        if (table->positions[i] == NO_COLUMN && !columns[i].optional && !match.missing)
            match.missing = columns[i].name;
    }
    if (match.found_count > closest->found_count)
        *closest = match;
    return !match.missing && match.found_count > 0;
}

static bool accept_header(struct trk_table *table, const struct trk_column *columns)
{
    table->columns = columns;
    table->header_width = table->width;
    table->comment_position = 0;
    if (table->width > TRK_TABLE_MAX_COLUMNS)
        return trk_table_fail(table, NO_COLUMN, "more than %d columns", TRK_TABLE_MAX_COLUMNS);
    for (uint32_t i = 0; columns[i].name; i++) {
        uint32_t position = table->positions[i];
        if (position == NO_COLUMN)
            continue;
        if (find_cell(table, columns[i].name, position + 1) != NO_COLUMN)
            return trk_table_fail(table, i, "the header has it twice");
        table->comment_position = position > table->comment_position ? position : table->comment_position;
    }
    return true;
}

static bool find_header(struct trk_table *table, const struct trk_column *const *layouts, uint32_t *layout)
{
    struct closest_header closest = {.columns = layouts[0]};
    table->comment_position = NO_COLUMN;
    for (int i = 0; i <= TRK_TABLE_MAX_TITLE_LINES && !table->failed && read_content_line(table); i++)
        for (const char *separator = SEPARATORS; *separator; separator++) {
            csv_set_delim(&table->parser, *separator);
            bool ok = split_row(table);
            for (*layout = 0; ok && layouts[*layout]; ++*layout)
                if (is_header(table, layouts[*layout], &closest))
                    return accept_header(table, layouts[*layout]);
        }
    struct trk_error names = {""};
    for (const struct trk_column *column = closest.columns; column->name; column++)
        if (!column->optional)
            trk_fail(&names, "%s%s%s", names.text, *names.text ? "," : "", column->name);
    table->line_number = closest.missing ? closest.line_number : 1;
    if (closest.missing)
        return trk_table_fail(table, NO_COLUMN, "the header lacks the column %s (it needs %s)",
                              closest.missing, names.text);
    return trk_table_fail(table, NO_COLUMN, "expected a header such as %s, after at most %d title lines",
                          names.text, TRK_TABLE_MAX_TITLE_LINES);
}

/* Skips title lines, up to the first row that starts with a number and has a cell for each column. */
static bool find_first_row(struct trk_table *table, const struct trk_column *columns)
{
    uint32_t count = 0;
    for (; columns[count].name; count++)
        table->positions[count] = count;
    table->columns = columns;
    table->comment_position = count - 1;
    for (int i = 0; i <= TRK_TABLE_MAX_TITLE_LINES && !table->failed && read_content_line(table); i++)
        for (const char *separator = SEPARATORS; *separator; separator++) {
            csv_set_delim(&table->parser, *separator);
            if (split_row(table) && table->width == count && isdigit((unsigned char)*table->cells[0])) {
                table->header_width = count;
                return table->holds_first_row = true;
            }
        }
    table->line_number = 1;
    return trk_table_fail(table, NO_COLUMN, "expected rows of %u numbers, after at most %d title lines",
                          count, TRK_TABLE_MAX_TITLE_LINES);
}

/* With a NULL `layout`, the file has no header. */
struct trk_table *trk_table_read(struct trk_input_file *file, const struct trk_column *const *layouts,
                                 uint32_t *layout, struct trk_error *error)
{
    struct trk_table *table = trk_allocate(sizeof *table, "a table", error);
    if (!table)
        return NULL;
    table->error = error;
    table->file = file;
    csv_init(&table->parser, CSV_EMPTY_IS_NULL);
    if (layout ? find_header(table, layouts, layout) : find_first_row(table, layouts[0]))
        return table;
    trk_table_close(table);
    return NULL;
}

static struct trk_table *open_path(const char *path, const struct trk_column *columns, bool has_header,
                                   struct trk_error *error)
{
    struct trk_input_file file;
    if (!trk_input_file_open(&file, path, error))
        return NULL;
    struct trk_table *table = trk_table_read(&file, (const struct trk_column *[]){columns, NULL},
                                             has_header ? &(uint32_t){0} : NULL, error);
    if (!table) {
        trk_input_file_close(&file);
        return NULL;
    }
    table->own_file = file;
    table->file = &table->own_file;
    return table;
}

struct trk_table *trk_table_open(const char *path, const struct trk_column *columns, struct trk_error *error)
{
    return open_path(path, columns, true, error);
}

struct trk_table *trk_table_open_without_header(const char *path, const struct trk_column *columns,
                                                struct trk_error *error)
{
    return open_path(path, columns, false, error);
}

void trk_table_skip_bad_rows(struct trk_table *table)
{
    table->skips_bad_rows = true;
}

uint64_t trk_table_skipped(const struct trk_table *table)
{
    return table->skipped_count;
}

/* False if the failure stands. When every row so far is bad, the fault is the file's. */
static bool skip_failed_row(struct trk_table *table)
{
    const bool all_are_bad = table->skipped_count + 1 == table->row_count && table->row_count > MAX_WARNINGS;
    if (!table->skips_bad_rows || !table->only_row_failed || all_are_bad)
        return false;
    if (table->skipped_count++ < MAX_WARNINGS)
        warnx("warning: %s", table->error->text);
    table->failed = table->only_row_failed = false;
    return true;
}

bool trk_table_next(struct trk_table *table)
{
    if (!table)
        return false;
    if (table->holds_first_row) {
        table->holds_first_row = false;
        return true;
    }
    while ((!table->failed || skip_failed_row(table)) && read_content_line(table) && split_row(table)) {
        if (table->width == 0 && !(table->in_comment && table->cell_count > 1))
            continue;
        table->row_count++;
        if (table->width <= table->header_width)
            return true;
        trk_table_fail(table, NO_COLUMN, "%u cells, but the header has %u%s", table->width,
                       table->header_width,
                       csv_get_delim(&table->parser) == ',' ? " (a decimal comma?)" : "");
        table->only_row_failed = true;
    }
    table->failed |= table->row_count > 0 && table->skipped_count == table->row_count;
    return false;
}

bool trk_table_ok(const struct trk_table *table)
{
    return table && !table->failed;
}

bool trk_table_close(struct trk_table *table)
{
    if (!table)
        return false;
    bool ok = !table->failed;
    if (table->from_utf16)
        iconv_close(table->from_utf16);
    csv_free(&table->parser);
    trk_input_file_close(&table->own_file);
    free(table);
    return ok;
}

const char *trk_table_text(const struct trk_table *table, uint32_t column)
{
    return table->positions[column] < table->width ? table->cells[table->positions[column]] : "";
}

bool trk_table_has(const struct trk_table *table, uint32_t column)
{
    return *trk_table_text(table, column) != '\0';
}

/* Whether `mark` could separate thousands, as in 1,250 or 12.000. */
static bool may_group_thousands(const char *text, const char *mark)
{
    text += *text == '-' || *text == '+';
    return mark && *text != '0' && mark > text && mark - text <= 3 && strlen(mark) == 4 &&
           strspn(mark + 1, "0123456789") == 3;
}

/* Reads a plain number such as -12.5, several times as fast as strtod and with the same result: the digits
 * and the power of ten are exact, so the division is the only rounding. False for any other text. */
static bool read_plain_number(const char *text, bool allow_point, double *value)
{
    static const double powers[] = {1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    const char *next = text + (*text == '-');
    const char *point = NULL;
    uint64_t digits = 0;
    size_t count = 0;
    for (;; next++) {
        if (*next >= '0' && *next <= '9' && ++count < sizeof powers / sizeof *powers)
            digits = 10 * digits + (uint64_t)(*next - '0');
        else if (*next == '.' && allow_point && !point)
            point = next;
        else
            break;
    }
    if (*next != '\0' || count == 0)
        return false;
    *value = (*text == '-' ? -1 : 1) * (double)digits / powers[point ? next - point - 1 : 0];
    return true;
}

/* A long double holds every 64-bit integer exactly. */
static long double parse_number(const char *text, bool whole, char **end)
{
    return whole ? strtold(text, end) : strtod(text, end);
}

static long double read_number(struct trk_table *table, uint32_t column, long double min, long double max,
                               bool whole)
{
    const char *text = trk_table_text(table, column);
    double plain;
    if (read_plain_number(text, !whole && !table->has_decimal_commas, &plain) && plain >= min && plain <= max)
        return table->failed ? 0 : plain;
    char *end;
    long double value = parse_number(text, whole, &end);
    const char *comma = *end == ',' ? end : NULL;
    bool is_number = *text != '\0' && *end == '\0';
    char with_point[64];
    if (comma && strlen(text) < sizeof with_point) {
        (void)snprintf(with_point, sizeof with_point, "%.*s.%s", (int)(comma - text), text, comma + 1);
        value = parse_number(with_point, whole, &end);
        is_number = *end == '\0';
    }
    /* Semicolons imply decimal commas. The limits often rule out the larger reading too. */
    bool comma_is_decimal = table->has_decimal_commas || csv_get_delim(&table->parser) == ';';
    const char *doubtful_mark = comma_is_decimal ? NULL : comma;
    if (!comma && (whole || table->has_decimal_commas))
        doubtful_mark = strchr(text, '.');
    const int digits = whole ? 20 : 9;

    if (*text == '\0')
        trk_table_fail(table, column, "the value is missing");
    else if (!is_number || !isfinite(value))
        trk_table_fail(table, column, "'%.40s' is not a number", text);
    else if (may_group_thousands(text, doubtful_mark) && 1000 * value >= min && 1000 * value <= max)
        trk_table_fail(table, column, "%s may mean %Lg or %.0Lf; write the one that is meant", text, value,
                       1000 * value);
    else if (whole && value != floorl(value))
        trk_table_fail(table, column, "%.40s is not a whole number", text);
    else if (value < min || value > max)
        trk_table_fail(table, column, "%.40s is not from %.*Lg to %.*Lg", text, digits, min, digits, max);
    table->has_decimal_commas |= comma != NULL;
    return table->failed ? 0 : value;
}

double trk_table_number(struct trk_table *table, uint32_t column, double min, double max)
{
    return (double)read_number(table, column, min, max, false);
}

int64_t trk_table_integer(struct trk_table *table, uint32_t column, int64_t min, int64_t max)
{
    return (int64_t)read_number(table, column, min, max, true);
}

uint64_t trk_table_unsigned(struct trk_table *table, uint32_t column, uint64_t max)
{
    return (uint64_t)read_number(table, column, 0, max, true);
}

uint64_t trk_table_line(const struct trk_table *table)
{
    return table->line_number;
}

double trk_table_measurement(struct trk_table *table, uint32_t column)
{
    const char *text = trk_table_text(table, column);
    double value;
    if (read_plain_number(text, !table->has_decimal_commas, &value))
        return value;
    char *end;
    value = *text == '\0' ? NAN : strtod(text, &end);
    if (*text == '\0' || (*end == '\0' && !isfinite(value)))
        return value;
    return trk_table_number(table, column, -INFINITY, INFINITY);
}

uint16_t trk_table_address(struct trk_table *table, uint32_t column)
{
    const int64_t value = trk_table_integer(table, column, INT64_MIN, INT64_MAX);
    return value >= 0 && value < UINT16_MAX ? (uint16_t)value : UINT16_MAX;
}
