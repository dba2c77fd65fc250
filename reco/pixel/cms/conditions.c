/* Reads a folder of conditions in the layout of pixeltrack-standalone. Its files have no magic number,
 * version or checksum, so sizes and plausible values are all that tells a good one from a bad one. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "reco/pixel/cms/files.h"

enum {
    MAX_FILE_BYTES = 16 << 20
};

uint32_t trk_file_u32(struct trk_bytes file, size_t offset)
{
    uint32_t value;
    memcpy(&value, file.data + offset, sizeof value);
    return value;
}

void trk_file_floats(struct trk_bytes file, size_t offset, float *values, size_t count)
{
    memcpy(values, file.data + offset, count * sizeof *values);
}

bool trk_check_file_size(struct trk_bytes file, uint64_t expected_bytes, struct trk_error *error)
{
    return file.size == expected_bytes ||
           trk_fail(error, "too %s: %zu bytes, where %" PRIu64 " are expected",
                    file.size < expected_bytes ? "short" : "long", file.size, expected_bytes);
}

bool trk_check_range(const char *what, const float *values, size_t count, float low, float high,
                     struct trk_error *error)
{
    for (size_t i = 0; i < count; i++)
        if (!(values[i] >= low && values[i] <= high))
            return trk_fail(error, "%s is %g, not between %g and %g", what, values[i], low, high);
    return true;
}

bool trk_parse_beam_spot(struct trk_conditions *conditions, struct trk_bytes file, struct trk_error *error)
{
    struct trk_beam_spot *beam = &conditions->beam;
    if (!trk_check_file_size(file, 11 * sizeof(float), error))
        return false;
    trk_file_floats(file, 0, beam->position_cm, 3);
    trk_file_floats(file, 12, &beam->sigma_z_cm, 1);
    trk_file_floats(file, 16, beam->width_cm, 2);
    return (beam->sigma_z_cm != 0 ||
            trk_fail(error, "the beam's length is 0, as in a file that is zeroed or half written")) &&
           trk_check_range("the beam's x or y in cm", beam->position_cm, 2, -2, 2, error) &&
           trk_check_range("the beam's z in cm", &beam->position_cm[2], 1, -30, 30, error) &&
           trk_check_range("the beam's length in cm", &beam->sigma_z_cm, 1, 0, 100, error) &&
           trk_check_range("the beam's width in cm", beam->width_cm, 2, 0, 1, error);
}

enum {
    GAIN_RANGES = 8,
    GAIN_RANGE_BYTES = 12,
    GAIN_LOWEST_PEDESTAL = 24008,
    GAIN_LOWEST_GAIN = 24016,
    GAIN_STEPS = 24024,
    GAIN_SHARED_ROWS = 24032,
    GAIN_SPECIAL_CODES = 24040,
    GAIN_TABLE_BYTES = 24048,
    GAIN_TABLE = 24052,
};

static bool parse_module_gains(struct trk_gains *gains, uint32_t module, struct trk_bytes file,
                               struct trk_error *error)
{
    const size_t range = GAIN_RANGES + GAIN_RANGE_BYTES * module;
    const uint32_t first = trk_file_u32(file, range);
    const uint32_t end = trk_file_u32(file, range + 4);
    const uint32_t columns = trk_file_u32(file, range + 8);
    if (columns != TRK_MODULE_COLUMNS)
        return trk_fail(error, "module %u has %u columns, not %d", module, columns, TRK_MODULE_COLUMNS);
    if (first > end || end > file.size - GAIN_TABLE || end - first < sizeof gains->codes[module])
        return trk_fail(error, "module %u has bytes %u to %u of a table of %zu, and needs %zu", module, first,
                        end, file.size - GAIN_TABLE, sizeof gains->codes[module]);
    for (uint32_t column = 0; column < columns; column++)
        memcpy(gains->codes[module][column],
               file.data + GAIN_TABLE + first + column * ((end - first) / columns),
               sizeof gains->codes[module][column]);
    static const struct trk_gain_code zeros[TRK_MODULE_COLUMNS][TRK_MODULE_ROWS / TRK_ROC_ROWS];
    return memcmp(gains->codes[module], zeros, sizeof zeros) != 0 ||
           trk_fail(error, "module %u has only zeros, as in a file that is zeroed or half written", module);
}

bool trk_parse_gains(struct trk_conditions *conditions, struct trk_bytes file, struct trk_error *error)
{
    struct trk_gains *gains = &conditions->gains;
    if (file.size < GAIN_TABLE)
        return trk_fail(error, "too short: %zu bytes, where the header alone has %d", file.size, GAIN_TABLE);
    if (!trk_check_file_size(file, (uint64_t)GAIN_TABLE + trk_file_u32(file, GAIN_TABLE_BYTES), error))
        return false;
    if (trk_file_u32(file, GAIN_SHARED_ROWS) != TRK_ROC_ROWS)
        return trk_fail(error, "%u rows share an entry, not %d", trk_file_u32(file, GAIN_SHARED_ROWS),
                        TRK_ROC_ROWS);
    trk_file_floats(file, GAIN_LOWEST_PEDESTAL, &gains->lowest_pedestal, 1);
    trk_file_floats(file, GAIN_LOWEST_GAIN, &gains->lowest_gain, 1);
    trk_file_floats(file, GAIN_STEPS, &gains->pedestal_step, 1);
    trk_file_floats(file, GAIN_STEPS + 4, &gains->gain_step, 1);
    gains->dead_code = trk_file_u32(file, GAIN_SPECIAL_CODES);
    gains->noisy_code = trk_file_u32(file, GAIN_SPECIAL_CODES + 4);
    if (gains->dead_code > UINT8_MAX || gains->noisy_code > UINT8_MAX)
        return trk_fail(error, "the codes for dead and noisy, %u and %u, do not fit a byte", gains->dead_code,
                        gains->noisy_code);
    bool ok = trk_check_range("the lowest pedestal", &gains->lowest_pedestal, 1, -1000, 1000, error) &&
              trk_check_range("the lowest gain", &gains->lowest_gain, 1, -1000, 1000, error) &&
              trk_check_range("the pedestal step", &gains->pedestal_step, 1, 0, 10, error) &&
              trk_check_range("the gain step", &gains->gain_step, 1, 0, 10, error);
    for (uint32_t module = 0; ok && module < TRK_CMS_MODULES; module++)
        ok = parse_module_gains(gains, module, file, error);
    return ok;
}

static bool load(const char *path, uint8_t *room, size_t *size, struct trk_error *error)
{
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return trk_fail(error, "%s", strerror(errno));
    *size = fread(room, 1, MAX_FILE_BYTES, stream);
    bool ok = !ferror(stream) || trk_fail(error, "%s", strerror(errno));
    (void)fclose(stream);
    return ok && (*size < MAX_FILE_BYTES || trk_fail(error, "too long: %d bytes or more", MAX_FILE_BYTES));
}

bool trk_conditions_read(struct trk_conditions *conditions, const char *folder, struct trk_error *error)
{
    static const struct {
        const char *name;
        bool (*parse)(struct trk_conditions *conditions, struct trk_bytes file, struct trk_error *error);
    } parts[] = {
        {"cpefast.bin", trk_parse_geometry}, {"beamspot.bin", trk_parse_beam_spot},
        {"fedIds.bin", trk_parse_fed_list},  {"cablingMap.bin", trk_parse_cabling},
        {"gain.bin", trk_parse_gains},
    };
    trk_start_cms_conditions(conditions);
    uint8_t *room = malloc(MAX_FILE_BYTES);
    if (!room)
        return trk_fail(error, "no memory to read the conditions");
    bool ok = true;
    for (size_t i = 0; ok && i < TRK_COUNT_OF(parts); i++) {
        char path[PATH_MAX + 1]; /* so that fopen refuses a path that was cut short */
        struct trk_bytes file = {room, 0};
        (void)snprintf(path, sizeof path, "%s/%s", folder, parts[i].name);
        ok = (load(path, room, &file.size, error) && parts[i].parse(conditions, file, error)) ||
             trk_fail(error, "%s: %s", path, error->text);
    }
    free(room);
    return ok;
}
