#include "tests/support/conditions_files.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "reco/pixel/cms/files.h"

enum {
    SLOTS = 57600,
    NO_ROC = 9999,
};

const char *const conditions_file_names[CONDITIONS_FILES] = {"cpefast.bin", "beamspot.bin", "fedIds.bin",
                                                             "cablingMap.bin", "gain.bin"};

/* Grows the file with zeros where needed. */
static void put(struct trk_buffer *file, size_t offset, const void *data, size_t bytes)
{
    const size_t missing = offset + bytes > file->size ? offset + bytes - file->size : 0;
    void *added = trk_buffer_extend(file, missing);
    if (!added)
        abort();
    memset(added, 0, missing);
    memcpy(file->data + offset, data, bytes);
}

static void put_u32(struct trk_buffer *file, size_t offset, uint32_t value)
{
    put(file, offset, &value, sizeof value);
}

static void encode_geometry(const struct trk_conditions *conditions, struct trk_buffer *file)
{
    put(file, 0, &conditions->modules[0].thickness_cm, 4);
    put(file, 4, &conditions->modules[TRK_CMS_MODULES - 1].thickness_cm, 4);
    put(file, 8, conditions->modules[0].sensor.pitch_cm, 8);
    put_u32(file, 16, TRK_CMS_MODULES);
    for (uint32_t i = 0; i < TRK_CMS_MODULES; i++) {
        const struct trk_module *module = &conditions->modules[i];
        const size_t record = 20 + 112 * i;
        const bool barrel = module->layer < 4;
        const uint32_t ordinal = barrel ? module->layer + 1 : (module->layer - 4) % 3 + 1;
        put_u32(file, record, barrel | (module->centre_cm[2] > 0) << 8 | ordinal << 16);
        put_u32(file, record + 4, i);
        put_u32(file, record + 8, module->det_id);
        put(file, record + 12, module->lorentz_shift_cm, 8);
        put(file, record + 20, module->lorentz_width_cm, 8);
        put(file, record + 28, module->origin_cm, 12);
        put(file, record + 40, module->error_cm, 24);
        put(file, record + 64, module->centre_cm, 12);
        put(file, record + 76, module->axes, 36);
    }
    put(file, 211452, trk_first_module_of_layer, sizeof trk_first_module_of_layer);
    for (uint32_t group = 0; group < TRK_CMS_MODULES / 16; group++)
        put(file, 211496 + group, &conditions->modules[16 * group].layer, 1);
}

static void encode_beam_spot(const struct trk_conditions *conditions, struct trk_buffer *file)
{
    put(file, 0, &conditions->beam, sizeof conditions->beam);
    put_u32(file, 40, 0);
}

static void encode_fed_list(const struct trk_conditions *conditions, struct trk_buffer *file)
{
    uint32_t count = 0;
    for (uint32_t fed = 0; fed < TRK_FEDS; fed++)
        if (conditions->feds[fed].listed)
            put_u32(file, 4 * ++count, TRK_FIRST_FED + fed);
    put_u32(file, 0, count);
}

static uint32_t place_of(const struct trk_conditions *conditions, const struct trk_roc *roc)
{
    for (uint32_t place = 0; place < TRK_ROCS_PER_MODULE; place++) {
        const struct trk_roc there = trk_roc_at(conditions, roc->module, place);
        if (there.first_column == roc->first_column && there.flags == (roc->flags & ~TRK_ROC_BAD))
            return place;
    }
    abort();
}

static void encode_cabling(const struct trk_conditions *conditions, struct trk_buffer *file)
{
    for (uint32_t slot = 1; slot < SLOTS; slot++) {
        const uint32_t fed = (slot - 1) / 384;
        const uint32_t link = (slot - 1) % 384 / 8;
        const struct trk_roc *roc = &conditions->feds[fed].rocs[link][(slot - 1) % 8];
        const bool cabled = roc->flags & TRK_ROC_CABLED;
        const uint8_t bad = !cabled || roc->flags & TRK_ROC_BAD;
        const uint8_t skipped = !cabled;
        const uint32_t fields[] = {TRK_FIRST_FED + fed,
                                   link + 1,
                                   (slot - 1) % 8 + 1,
                                   cabled ? conditions->modules[roc->module].det_id : NO_ROC,
                                   cabled ? place_of(conditions, roc) : NO_ROC,
                                   cabled ? roc->module : NO_ROC};
        for (size_t i = 0; i < TRK_COUNT_OF(fields); i++)
            put_u32(file, 4 * (i * SLOTS + slot), fields[i]);
        put(file, 1382400 + slot, &bad, 1);
        put(file, 1440132 + slot, &skipped, 1);
    }
    put_u32(file, 1440000, SLOTS - 1);
    put_u32(file, 1440128, SLOTS);
}

static void encode_gains(const struct trk_conditions *conditions, struct trk_buffer *file)
{
    const struct trk_gains *gains = &conditions->gains;
    for (uint32_t i = 0; i < TRK_CMS_MODULES; i++) {
        const uint32_t range[] = {i * sizeof gains->codes[0], (i + 1) * sizeof gains->codes[0],
                                  TRK_MODULE_COLUMNS};
        put(file, 8 + sizeof range * i, range, sizeof range);
    }
    const float scales[] = {gains->lowest_pedestal, gains->lowest_pedestal + 253 * gains->pedestal_step,
                            gains->lowest_gain,     gains->lowest_gain + 253 * gains->gain_step,
                            gains->pedestal_step,   gains->gain_step};
    const uint32_t codes[] = {TRK_ROC_ROWS, 253, gains->dead_code, gains->noisy_code, sizeof gains->codes};
    put(file, 24008, scales, sizeof scales);
    put(file, 24032, codes, sizeof codes);
    put(file, 24052, gains->codes, sizeof gains->codes);
}

struct trk_buffer encode_conditions_file(const struct trk_conditions *conditions, enum conditions_file which)
{
    static void (*const encoders[CONDITIONS_FILES])(const struct trk_conditions *, struct trk_buffer *) = {
        encode_geometry, encode_beam_spot, encode_fed_list, encode_cabling, encode_gains};
    struct trk_buffer file = {0};
    encoders[which](conditions, &file);
    return file;
}

bool write_conditions_folder(const struct trk_conditions *conditions, const char *folder)
{
    bool ok = true;
    for (enum conditions_file which = 0; ok && which < CONDITIONS_FILES; which++) {
        char path[PATH_MAX];
        (void)snprintf(path, sizeof path, "%s/%s", folder, conditions_file_names[which]);
        struct trk_buffer bytes = encode_conditions_file(conditions, which);
        FILE *file = fopen(path, "wbe");
        ok = file && fwrite(bytes.data, 1, bytes.size, file) == bytes.size;
        ok = file && fclose(file) == 0 && ok;
        trk_buffer_free(&bytes);
    }
    return ok;
}
