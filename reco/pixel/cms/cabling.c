/* fedIds.bin and cablingMap.bin: which FEDs are read, and which ROC of which module is on each link. */
#include "reco/pixel/cms/files.h"

enum {
    SKIPPED_FED = 40, /* the pilot blade's, which some lists still name */
    SLOTS_PER_FED = TRK_LINKS_PER_FED * TRK_ROCS_PER_LINK,
    SLOTS = TRK_FEDS * SLOTS_PER_FED,
    NO_ROC = 9999,
    BAD_FLAGS = 1382400,
    LAST_SLOT = 1440000,
    SKIP_FLAG_COUNT = 1440128,
    SKIP_FLAGS = 1440132,
};

/* The map's parallel arrays, in the file's order. */
enum slot_field {
    SLOT_FED,
    SLOT_LINK,
    SLOT_ROC,
    SLOT_DET_ID,
    SLOT_PLACE,
    SLOT_MODULE,
};

/* What has been cabled so far, for each module. */
struct module_use {
    uint16_t fed_id, places;
};

struct trk_roc trk_roc_at(const struct trk_conditions *conditions, uint32_t module, uint32_t place)
{
    const struct trk_module *geometry = &conditions->modules[module];
    const uint32_t rocs_per_row = TRK_ROCS_PER_MODULE / 2;
    const bool at_positive_z = (geometry->det_id >> 2 & 0x3FFU) > 4;
    const bool starts_turned =
        geometry->layer == 0 || (geometry->layer < TRK_CMS_BARREL_LAYERS && at_positive_z);
    const bool turned = (place < rocs_per_row) == starts_turned;
    const uint32_t along = turned ? place % rocs_per_row : rocs_per_row - 1 - place % rocs_per_row;
    return (struct trk_roc){
        .module = (uint16_t)module,
        .first_column = (uint16_t)(along * TRK_ROC_COLUMNS),
        .flags =
            TRK_ROC_CABLED | (turned ? TRK_ROC_TURNED : 0) | (geometry->layer == 0 ? TRK_ROC_LAYER_1 : 0),
    };
}

static struct trk_roc *roc_in_fed(struct trk_fed *fed, uint32_t index)
{
    return &fed->rocs[index / TRK_ROCS_PER_LINK][index % TRK_ROCS_PER_LINK];
}

bool trk_list_fed_modules(struct trk_fed *fed)
{
    bool present[TRK_CMS_MODULES] = {false};
    uint16_t rank[TRK_CMS_MODULES] = {0};
    for (uint32_t i = 0; i < SLOTS_PER_FED; i++)
        if (roc_in_fed(fed, i)->flags)
            present[roc_in_fed(fed, i)->module] = true;
    for (uint32_t module = 0; module < TRK_CMS_MODULES; module++) {
        if (!present[module])
            continue;
        if (fed->module_count == TRK_MAX_MODULES_PER_FED)
            return false;
        rank[module] = (uint16_t)fed->module_count;
        fed->modules[fed->module_count++] = (uint16_t)module;
    }
    for (uint32_t i = 0; i < SLOTS_PER_FED; i++)
        if (roc_in_fed(fed, i)->flags)
            roc_in_fed(fed, i)->module_in_fed = rank[roc_in_fed(fed, i)->module];
    return true;
}

bool trk_parse_fed_list(struct trk_conditions *conditions, struct trk_bytes file, struct trk_error *error)
{
    const uint64_t count = file.size < 4 ? 0 : trk_file_u32(file, 0);
    if (!trk_check_file_size(file, 4 + 4 * count, error))
        return false;
    for (uint64_t i = 1; i <= count; i++) {
        const uint32_t id = trk_file_u32(file, 4 * i);
        if (id == SKIPPED_FED)
            continue;
        if (id < TRK_FIRST_FED || id >= TRK_FIRST_FED + TRK_FEDS)
            return trk_fail(error, "FED %u is not a pixel FED (%d to %d)", id, TRK_FIRST_FED,
                            TRK_FIRST_FED + TRK_FEDS - 1);
        if (conditions->feds[id - TRK_FIRST_FED].listed)
            return trk_fail(error, "FED %u is listed twice", id);
        conditions->feds[id - TRK_FIRST_FED].listed = 1;
    }
    return count > 0 || trk_fail(error, "it lists no FED");
}

static uint32_t slot_field(struct trk_bytes file, enum slot_field field, uint32_t slot)
{
    return trk_file_u32(file, sizeof(uint32_t) * (field * SLOTS + slot));
}

static uint32_t slot_fed_id(uint32_t slot)
{
    return TRK_FIRST_FED + (slot - 1) / SLOTS_PER_FED;
}

static uint32_t slot_link(uint32_t slot)
{
    return (slot - 1) % SLOTS_PER_FED / TRK_ROCS_PER_LINK + 1;
}

static uint32_t slot_roc(uint32_t slot)
{
    return (slot - 1) % TRK_ROCS_PER_LINK + 1;
}

static bool parse_slot(struct trk_conditions *conditions, struct trk_bytes file, uint32_t slot,
                       struct module_use *uses, struct trk_error *error)
{
    const uint32_t fed_id = slot_fed_id(slot);
    const uint32_t module = slot_field(file, SLOT_MODULE, slot);
    const uint32_t place = slot_field(file, SLOT_PLACE, slot);
    const uint32_t det_id = slot_field(file, SLOT_DET_ID, slot);
    if (slot_field(file, SLOT_FED, slot) != fed_id || slot_field(file, SLOT_LINK, slot) != slot_link(slot) ||
        slot_field(file, SLOT_ROC, slot) != slot_roc(slot))
        return trk_fail(error, "its slot says FED %u, link %u, ROC %u", slot_field(file, SLOT_FED, slot),
                        slot_field(file, SLOT_LINK, slot), slot_field(file, SLOT_ROC, slot));
    if (module == NO_ROC || det_id == NO_ROC)
        return true;
    if (module >= TRK_CMS_MODULES || place >= TRK_ROCS_PER_MODULE)
        return trk_fail(error, "there is no place %u on a module %u", place, module);
    if (det_id != conditions->modules[module].det_id)
        return trk_fail(error, "module %u has DetId 0x%08X here and 0x%08X in cpefast.bin", module, det_id,
                        conditions->modules[module].det_id);
    struct module_use *use = &uses[module];
    if (use->places && use->fed_id != fed_id)
        return trk_fail(error, "module %u is also read by FED %u", module, use->fed_id);
    if (use->places >> place & 1U)
        return trk_fail(error, "place %u of module %u is cabled twice", place, module);
    *use = (struct module_use){(uint16_t)fed_id, (uint16_t)(use->places | 1U << place)};

    struct trk_roc *roc = roc_in_fed(&conditions->feds[fed_id - TRK_FIRST_FED], (slot - 1) % SLOTS_PER_FED);
    *roc = trk_roc_at(conditions, module, place);
    if (file.data[BAD_FLAGS + slot] || file.data[SKIP_FLAGS + slot])
        roc->flags |= TRK_ROC_BAD;
    return true;
}

bool trk_parse_cabling(struct trk_conditions *conditions, struct trk_bytes file, struct trk_error *error)
{
    if (!trk_check_file_size(file, SKIP_FLAGS + SLOTS, error))
        return false;
    if (trk_file_u32(file, SKIP_FLAG_COUNT) != SLOTS)
        return trk_fail(error, "it has %u unpacking flags, not %d", trk_file_u32(file, SKIP_FLAG_COUNT),
                        SLOTS);
    const uint32_t last_slot = trk_file_u32(file, LAST_SLOT);
    if (last_slot == 0 || last_slot >= SLOTS)
        return trk_fail(error, "the last slot filled is %u, not between 1 and %d", last_slot, SLOTS - 1);
    struct module_use uses[TRK_CMS_MODULES] = {0};
    for (uint32_t slot = 1; slot <= last_slot; slot++)
        if (!parse_slot(conditions, file, slot, uses, error))
            return trk_fail(error, "FED %u, link %u, ROC %u: %s", slot_fed_id(slot), slot_link(slot),
                            slot_roc(slot), error->text);
    for (uint32_t i = 0; i < TRK_FEDS; i++)
        if (!trk_list_fed_modules(&conditions->feds[i]))
            return trk_fail(error, "FED %u reads more than %d modules", TRK_FIRST_FED + i,
                            TRK_MAX_MODULES_PER_FED);
    return true;
}
