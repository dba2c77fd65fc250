/* Scalar settings to and from text. A spelling that YAML versions or locales read differently is refused. */
#include <assert.h>
#include <ctype.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "reco/api/settings.h"

#define LARGEST_SIZE 0x1p53 /* up to here a double holds every whole number */

static const struct size_unit {
    const char *name;
    uint64_t bytes;
} size_units[] = {
    {"TiB", 1ULL << 40}, {"TB", 1000000000000}, {"GiB", 1ULL << 30}, {"GB", 1000000000}, {"MiB", 1ULL << 20},
    {"MB", 1000000},     {"KiB", 1ULL << 10},   {"kB", 1000},        {"B", 1},           {"", 1},
};
#define SIZE_UNITS (sizeof size_units / sizeof *size_units)

const char *trk_size_format(uint64_t bytes, struct trk_setting_text *room)
{
    const struct size_unit *unit = size_units;
    while (unit->bytes > 1 && (bytes == 0 || bytes % unit->bytes != 0))
        unit++;
    (void)snprintf(room->text, sizeof room->text, "%" PRIu64 "%s", bytes / unit->bytes,
                   unit->bytes > 1 ? unit->name : "");
    return room->text;
}

static bool parse_bool(const char *text, bool *value, struct trk_error *error)
{
    static const char *const false_then_true[] = {"false", "true", "no", "yes", "off", "on"};
    for (size_t i = 0; i < sizeof false_then_true / sizeof *false_then_true; i++) {
        if (strcasecmp(text, false_then_true[i]) == 0) {
            *value = i % 2 == 1;
            return true;
        }
    }
    return trk_fail(error, "'%.100s' is neither true nor false", text);
}

/* Reads the finite number that opens `text`, which may have '_' between digits. Returns what follows it, or
 * NULL if there is no number. */
static const char *scan_number(const char *text, double *value)
{
    char digits[64];
    const char *origins[sizeof digits];
    size_t length = 0;
    const char *next = text;
    for (; *next && length + 1 < sizeof digits; next++) {
        if (*next == '_' && next > text && isdigit((uint8_t)next[-1]) && isdigit((uint8_t)next[1]))
            continue;
        origins[length] = next;
        digits[length++] = *next;
    }
    origins[length] = next;
    digits[length] = '\0';
    char *end;
    *value = strtod(digits, &end) + 0.0; /* the sum turns -0 into 0 */
    return end > digits && isfinite(*value) ? origins[end - digits] : NULL;
}

static bool has_leading_zero(const char *text)
{
    text += strspn(text, " +-");
    return text[0] == '0' && (isdigit((uint8_t)text[1]) || text[1] == '_');
}

/* In some locales 1.000 means a thousand. */
static bool looks_grouped(const char *text)
{
    const char *point = strchr(text, '.');
    return point && strspn(point + 1, "0123456789") == 3;
}

static bool check_range(const struct trk_setting *setting, const char *text, double value, double lowest,
                        double highest, struct trk_error *error)
{
    if (setting->min != 0 || setting->max != 0) {
        lowest = setting->min;
        highest = fmin(highest, setting->max);
    }
    if (value >= lowest && value <= highest)
        return true;
    if (setting->type != TRK_SETTING_SIZE)
        return trk_fail(error, "%.100s is out of range; use %.10g to %.10g", text, lowest, highest);
    struct trk_setting_text low;
    struct trk_setting_text high;
    return trk_fail(error, "%.100s is out of range; use %s to %s", text,
                    trk_size_format((uint64_t)lowest, &low), trk_size_format((uint64_t)highest, &high));
}

static bool parse_number(const char *text, const char *expected, double *value, const char **rest,
                         struct trk_error *error)
{
    const char *after = scan_number(text, value);
    if (after && *after == ',')
        return trk_fail(
            error, "'%.100s' has a comma; write decimals with a point, and no thousands separator", text);
    if (!after || (!rest && after[strspn(after, " ")] != '\0'))
        return trk_fail(error, "'%.100s' is not %s", text, expected);
    if (has_leading_zero(text))
        return trk_fail(error, "'%.100s' has a leading zero, which may mean octal; leave it out", text);
    if (rest)
        *rest = after + strspn(after, " ");
    return true;
}

static bool parse_u32(const struct trk_setting *setting, const char *text, uint32_t *value,
                      struct trk_error *error)
{
    double number;
    if (!parse_number(text, "a whole number", &number, NULL, error))
        return false;
    if (number != floor(number) || looks_grouped(text))
        return trk_fail(error, "'%.100s' is not a whole number", text);
    if (!check_range(setting, text, number, 0, UINT32_MAX, error))
        return false;
    *value = (uint32_t)number;
    return true;
}

static bool parse_float(const struct trk_setting *setting, const char *text, float *value,
                        struct trk_error *error)
{
    double number;
    if (setting->default_text && strcmp(setting->default_text, "auto") == 0 &&
        strcasecmp(text, "auto") == 0) {
        *value = NAN;
        return true;
    }
    if (!parse_number(text, "a number", &number, NULL, error) ||
        !check_range(setting, text, number, -FLT_MAX, FLT_MAX, error))
        return false;
    *value = (float)number;
    return true;
}

static bool parse_size(const struct trk_setting *setting, const char *text, uint64_t *value,
                       struct trk_error *error)
{
    double number;
    const char *unit_name = "";
    if (!parse_number(text, "a size such as 4096, 64MiB or 2GB", &number, &unit_name, error))
        return false;
    size_t unit = 0;
    while (unit < SIZE_UNITS && strcasecmp(unit_name, size_units[unit].name) != 0)
        unit++;
    if (unit == SIZE_UNITS)
        return trk_fail(error, "'%.100s' has an unknown unit; use KiB, MiB, GiB, TiB, kB, MB, GB or TB",
                        text);
    number *= (double)size_units[unit].bytes;
    if (size_units[unit].bytes == 1 && (number != floor(number) || looks_grouped(text)))
        return trk_fail(error, "'%.100s' is not a whole number of bytes", text);
    if (!check_range(setting, text, round(number), 0, LARGEST_SIZE, error))
        return false;
    *value = (uint64_t)round(number);
    return true;
}

static bool parse_choice(const char *const *choices, const char *text, uint32_t *value,
                         struct trk_error *error)
{
    for (uint32_t i = 0; choices[i]; i++) {
        if (strcasecmp(text, choices[i]) == 0) {
            *value = i;
            return true;
        }
    }
    trk_fail(error, "'%.100s' is not one of: %s", text, choices[0]);
    for (choices++; *choices; choices++)
        trk_fail(error, "%s, %s", error->text, *choices);
    return false;
}

static bool parse_text(size_t capacity, const char *text, char *value, struct trk_error *error)
{
    size_t length = strlen(text);
    if (length >= capacity)
        return trk_fail(error, "the text has %zu bytes; the most is %zu", length, capacity - 1);
    memcpy(value, text, length + 1);
    memset(value + length, 0, capacity - length);
    return true;
}

bool trk_setting_parse(const struct trk_setting *setting, const char *text, void *values,
                       struct trk_error *error)
{
    void *value = (char *)values + setting->offset;
    switch (setting->type) {
    case TRK_SETTING_BOOL:
        return parse_bool(text, value, error);
    case TRK_SETTING_U32:
        return parse_u32(setting, text, value, error);
    case TRK_SETTING_FLOAT:
        return parse_float(setting, text, value, error);
    case TRK_SETTING_SIZE:
        return parse_size(setting, text, value, error);
    case TRK_SETTING_CHOICE:
        return parse_choice(setting->choices, text, value, error);
    case TRK_SETTING_TEXT:
    case TRK_SETTING_PATH:
        return parse_text(setting->capacity, text, value, error);
    default:
        return trk_fail(error, "a single value cannot stand for a group or a list");
    }
}

/* The fewest digits that give the same float back. */
static const char *format_float(float value, struct trk_setting_text *room)
{
    for (int digits = FLT_DIG; digits <= FLT_DECIMAL_DIG; digits++) {
        (void)snprintf(room->text, sizeof room->text, "%.*g", digits, (double)value);
        if ((float)strtod(room->text, NULL) == value)
            break;
    }
    return room->text;
}

const char *trk_setting_format(const struct trk_setting *setting, const void *values,
                               struct trk_setting_text *room)
{
    const void *value = (const char *)values + setting->offset;
    switch (setting->type) {
    case TRK_SETTING_BOOL:
        return *(const bool *)value ? "true" : "false";
    case TRK_SETTING_U32:
        (void)snprintf(room->text, sizeof room->text, "%" PRIu32, *(const uint32_t *)value);
        return room->text;
    case TRK_SETTING_FLOAT:
        return isnan(*(const float *)value) ? "auto" : format_float(*(const float *)value, room);
    case TRK_SETTING_SIZE:
        return trk_size_format(*(const uint64_t *)value, room);
    case TRK_SETTING_CHOICE:
        return setting->choices[*(const uint32_t *)value];
    default:
        assert(setting->type == TRK_SETTING_TEXT || setting->type == TRK_SETTING_PATH);
        return value;
    }
}
