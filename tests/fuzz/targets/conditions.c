/* The conditions' files are megabytes of fixed layout, so an input is a list of changes to one good file.
 * Conditions that are accepted must be fit to simulate the warm-up event with. */
#include <stdlib.h>
#include <string.h>

#include "reco/pixel/cms/files.h"
#include "reco/pixel/simulation/warm_up.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/conditions_files.h"

struct opening {
    uint8_t which;
    uint8_t simulate; /* if 1; it is slow */
    uint16_t unused;
    uint32_t size; /* 0 keeps the good one */
};

struct change {
    uint32_t offset, value;
};

static struct trk_conditions ideal;
static struct trk_conditions conditions;
static struct trk_buffer good_files[CONDITIONS_FILES];

static bool parse(enum conditions_file which, struct trk_bytes file, struct trk_error *error)
{
    static bool (*const parsers[CONDITIONS_FILES])(struct trk_conditions *, struct trk_bytes,
                                                   struct trk_error *) = {
        trk_parse_geometry, trk_parse_beam_spot, trk_parse_fed_list, trk_parse_cabling, trk_parse_gains};
    conditions = ideal;
    if (which == GEOMETRY_FILE)
        memcpy(conditions.modules, ideal.modules, TRK_CMS_MODULES * sizeof *ideal.modules);
    if (which == CABLING_FILE)
        memset(conditions.feds, 0, sizeof conditions.feds);
    for (uint32_t fed = 0; which == FED_LIST_FILE && fed < TRK_FEDS; fed++)
        conditions.feds[fed].listed = 0;
    return parsers[which](&conditions, file, error);
}

static void try_file(const struct opening *opening, struct trk_bytes changes)
{
    const struct trk_buffer *good = &good_files[opening->which];
    const size_t size = opening->size > 0 ? 1 + opening->size % (good->size + 8) : good->size;
    uint8_t *file = calloc(size, 1);
    if (!file)
        abort();
    memcpy(file, good->data, size < good->size ? size : good->size);
    for (struct change change; size >= 4 && changes.size >= sizeof change; changes.size -= sizeof change) {
        memcpy(&change, changes.data + changes.size - sizeof change, sizeof change);
        memcpy(file + change.offset % (size - 3), &change.value, sizeof change.value);
    }
    struct trk_error error = {""};
    struct trk_buffer body = {0};
    if (!parse(opening->which, (struct trk_bytes){file, size}, &error))
        assert(error.text[0]);
    else if (opening->simulate == 1 && !trk_pixel_warm_up_event(&conditions, 1, &body, &error))
        abort();
    trk_buffer_free(&body);
    free(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!good_files[0].data) {
        trk_conditions_ideal(&ideal);
        for (enum conditions_file which = 0; which < CONDITIONS_FILES; which++)
            good_files[which] = encode_conditions_file(&ideal, which);
    }
    struct opening opening;
    if (size < sizeof opening)
        return 0;
    memcpy(&opening, data, sizeof opening);
    opening.which %= CONDITIONS_FILES;
    try_file(&opening, (struct trk_bytes){data + sizeof opening, size - sizeof opening});
    return 0;
}

/* Each writes a value that was there before, or one that is as good, into a field that the reader uses. */
void fuzz_seeds(fuzz_seed_sink *emit)
{
    static const struct {
        struct opening opening;
        struct change changes[3];
    } seeds[] = {
        {{GEOMETRY_FILE, 1, 0, 0}, {{8, 0x3C23D70A}, {16, 1856}, {32, 0x3B000000}}},
        {{GEOMETRY_FILE, 0, 0, 0}, {{24, 0}, {60, 0x3B000000}, {211456, 96}}},
        {{BEAM_SPOT_FILE, 1, 0, 0}, {{0, 0x3DCCCCCD}, {8, 0x40000000}, {12, 0x40000000}}},
        {{FED_LIST_FILE, 0, 0, 0}, {{0, 108}, {4, 40}, {8, 1349}}},
        {{CABLING_FILE, 1, 0, 0}, {{921604, 0}, {1152004, 0}, {1440000, 800}}},
        {{GAIN_FILE, 1, 0, 0}, {{12, 3328}, {24028, 0x3D000000}, {24048, 3088384}}},
    };
    for (size_t i = 0; i < TRK_COUNT_OF(seeds); i++)
        emit((struct trk_bytes){(const uint8_t *)&seeds[i], sizeof seeds[i]});
}
