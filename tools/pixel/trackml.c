#include "tools/pixel/trackml.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "reco/pixel/description/load.h"
#include "tools/validation/match.h"

#define ELECTRONS_PER_MM 80e3 /* a cell's value is the path through it */
#define OTHER_VOLUME UINT32_MAX

enum {
    VOLUMES = 256
};

enum {
    HIT_ID,
    X,
    Y,
    Z,
    VOLUME_ID,
    LAYER_ID,
    MODULE_ID,
};
enum {
    CH0 = HIT_ID + 1,
    CH1,
    VALUE,
};

const struct trk_column trk_trackml_hit_columns[] = {
    {.name = "hit_id"},    {.name = "x"},        {.name = "y"},         {.name = "z"},
    {.name = "volume_id"}, {.name = "layer_id"}, {.name = "module_id"}, {0}};
const struct trk_column trk_trackml_cell_columns[] = {
    {.name = "hit_id"}, {.name = "ch0"}, {.name = "ch1"}, {.name = "value"}, {0}};

struct module_index {
    struct trk_conditions conditions;
    bool has_volume[VOLUMES];
    struct module_entry {
        uint32_t trackml_id, module;
    } entries[TRK_MAX_MODULES];
};

/* Module entries and hits both start with their key. */
static int by_first_word(const void *a, const void *b)
{
    const uint32_t left = *(const uint32_t *)a;
    const uint32_t right = *(const uint32_t *)b;
    return (left > right) - (left < right);
}

static const struct module_index *load_index(struct trk_file_reader *reader, struct trk_error *error)
{
    if (reader->cache)
        return reader->cache;
    if (!reader->conditions_path) {
        trk_fail(error,
                 "a TrackML file needs --conditions, with the description that 'trackctl detector' makes "
                 "of its detectors.csv");
        return NULL;
    }
    struct module_index *index = trk_allocate(sizeof *index, "the description", error);
    if (!index || !trk_conditions_load(&index->conditions, reader->conditions_path, error)) {
        free(index);
        return NULL;
    }
    for (uint32_t module = 0; module < index->conditions.module_count; module++) {
        index->entries[module] = (struct module_entry){index->conditions.modules[module].trackml_id, module};
        index->has_volume[index->entries[module].trackml_id / trk_trackml_id(1, 0, 0)] = true;
    }
    qsort(index->entries, index->conditions.module_count, sizeof *index->entries, by_first_word);
    reader->cache = index;
    return index;
}

bool trk_trackml_sibling(const char *path, const char *word, char sibling[PATH_MAX], struct trk_error *error)
{
    const char *dash = strrchr(path, '-');
    if (!dash || strchr(dash, '/'))
        return trk_fail(error, "its name should be like event000001000-cells.csv, to find the %s beside it",
                        word);
    for (int packed = 1; packed >= 0; packed--) {
        (void)snprintf(sibling, PATH_MAX, "%.*s-%s.csv%s", (int)(dash - path), path, word,
                       packed ? ".gz" : "");
        if (access(sibling, F_OK) == 0)
            return true;
    }
    return trk_fail(error, "it needs %s beside it", sibling);
}

const struct trk_local_hit *trk_trackml_find_hit(struct trk_bytes source_hits, uint32_t number)
{
    const size_t bytes = sizeof(struct trk_local_hit);
    return source_hits.size
               ? bsearch(&number, source_hits.data, source_hits.size / bytes, bytes, by_first_word)
               : NULL;
}

static uint32_t read_module(const struct module_index *index, struct trk_table *table)
{
    const uint8_t volume = (uint8_t)trk_table_unsigned(table, VOLUME_ID, VOLUMES - 1);
    const uint8_t layer = (uint8_t)trk_table_unsigned(table, LAYER_ID, UINT8_MAX);
    const uint32_t trackml_id = trk_trackml_id(volume, layer, trk_table_address(table, MODULE_ID));
    const struct module_entry *entry =
        bsearch(&trackml_id, index->entries, index->conditions.module_count, sizeof *entry, by_first_word);
    if (entry)
        return entry->module;
    return index->has_volume[volume] ? TRK_MAX_MODULES : OTHER_VOLUME;
}

static struct trk_local_hit local_hit(const struct trk_conditions *conditions,
                                      struct trk_space_point_record point)
{
    struct trk_local_hit hit = {point.hit, .module = point.module};
    if (point.module >= conditions->module_count)
        return hit;
    const struct trk_module *module = &conditions->modules[point.module];
    const double at_cm[3] = {point.x_cm, point.y_cm, point.z_cm};
    for (int axis = 0; axis < 2; axis++)
        for (int i = 0; i < 3; i++)
            hit.position_cm[axis] += (at_cm[i] - module->centre_cm[i]) * module->axes[axis][i];
    return hit;
}

static bool append(struct trk_buffer *list, const void *item, size_t bytes, struct trk_error *error)
{
    return (list->size < TRK_TRACKML_MAX_ROWS * bytes && trk_buffer_append(list, item, bytes)) ||
           trk_fail(error, "the event exceeds the memory, or %d rows", TRK_TRACKML_MAX_ROWS);
}

/* `points` may be NULL. */
static bool read_hits(const struct module_index *index, struct trk_table *table, struct trk_buffer *hits,
                      struct trk_buffer *points, struct trk_error *error)
{
    bool any_is_known = false;
    while (trk_table_next(table)) {
        struct trk_space_point_record point = {
            .hit = (uint32_t)trk_table_unsigned(table, HIT_ID, TRK_NO_HIT - 1)};
        point.module = read_module(index, table);
        point.x_cm = (float)(TRK_TRACKML_CM_PER_MM * trk_table_measurement(table, X));
        point.y_cm = (float)(TRK_TRACKML_CM_PER_MM * trk_table_measurement(table, Y));
        point.z_cm = (float)(TRK_TRACKML_CM_PER_MM * trk_table_measurement(table, Z));
        if (!trk_table_ok(table))
            continue;
        const struct trk_local_hit hit = local_hit(&index->conditions, point);
        any_is_known |= point.module < TRK_MAX_MODULES;
        if (!append(hits, &hit, sizeof hit, error) ||
            (points && point.module != OTHER_VOLUME && !append(points, &point, sizeof point, error)))
            return false;
    }
    const struct trk_local_hit *all = (const struct trk_local_hit *)hits->data;
    const size_t count = hits->size / sizeof *all;
    if (!trk_table_ok(table) || count == 0)
        return trk_table_ok(table);
    qsort(hits->data, count, sizeof *all, by_first_word);
    for (size_t i = 1; i < count; i++)
        if (all[i].number == all[i - 1].number)
            return trk_fail(error, "hit_id %u comes twice; a TrackML file holds one event", all[i].number);
    return any_is_known ||
           trk_fail(error, "none of its modules is in the description, whose modules.csv needs "
                           "the columns volume_id, layer_id and module_id");
}

static bool read_cells(struct trk_table *table, struct trk_bytes hits, struct trk_buffer *digis,
                       struct trk_error *error)
{
    const struct trk_local_hit *hit = NULL;
    while (trk_table_next(table)) {
        const uint32_t number = (uint32_t)trk_table_unsigned(table, HIT_ID, TRK_NO_HIT - 1);
        hit = hit && hit->number == number ? hit : trk_trackml_find_hit(hits, number);
        if (!hit) {
            trk_table_fail(table, HIT_ID, "the event's file of hits has no hit %u", number);
            continue;
        }
        struct trk_digi_record digi = {(uint16_t)hit->module, .u = trk_table_address(table, CH0)};
        digi.v = trk_table_address(table, CH1);
        digi.charge_electrons = (float)rint(ELECTRONS_PER_MM * trk_table_measurement(table, VALUE));
        if (trk_table_ok(table) && hit->module != OTHER_VOLUME && !append(digis, &digi, sizeof digi, error))
            return false;
    }
    return trk_table_ok(table);
}

bool trk_trackml_read_event(struct trk_file_reader *reader, struct trk_table *table, bool of_cells,
                            struct trk_buffer *records, struct trk_error *error)
{
    const char *path = reader->file.path;
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    if (strncmp(name, "event", 5) == 0 && name[5] >= '0' && name[5] <= '9')
        reader->record.number = strtoull(name + 5, NULL, 10);
    const struct module_index *index = load_index(reader, error);
    if (!index)
        return false;
    if (!of_cells)
        return read_hits(index, table, &reader->source_hits, records, error);

    char hits_path[PATH_MAX];
    struct trk_table *hits = trk_trackml_sibling(path, "hits", hits_path, error)
                                 ? trk_table_open(hits_path, trk_trackml_hit_columns, error)
                                 : NULL;
    if (!hits)
        return false;
    trk_table_skip_bad_rows(hits);
    const bool ok = read_hits(index, hits, &reader->source_hits, NULL, error);
    reader->rows_skipped += trk_table_skipped(hits);
    trk_table_close(hits);
    return ok && read_cells(table, trk_buffer_bytes(&reader->source_hits), records, error);
}
