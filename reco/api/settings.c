/* Walks tables of settings: defaults, hashes and comparisons. */
#include "reco/api/settings.h"

#include <assert.h>
#include <string.h>
#include <xxhash.h>

const struct trk_setting *trk_setting_named(const struct trk_setting *table, const char *key)
{
    for (; table->key; table++)
        if (strcmp(table->key, key) == 0)
            return table;
    return NULL;
}

bool trk_setting_has_scalars(const struct trk_setting *setting)
{
    return setting->type == TRK_SETTING_U32_LIST || setting->type == TRK_SETTING_VECTOR ||
           setting->type == TRK_SETTING_TEXT_LIST;
}

bool trk_setting_is_required(const struct trk_setting *setting)
{
    if (setting->type == TRK_SETTING_LIST)
        return setting->default_count < setting->min;
    return !setting->default_text && setting->type != TRK_SETTING_GROUP && !trk_setting_has_scalars(setting);
}

uint32_t trk_setting_count(const struct trk_setting *list, const void *values)
{
    uint32_t count;
    memcpy(&count, (const char *)values + list->count_offset, sizeof count);
    return count;
}

struct trk_setting trk_setting_element(const struct trk_setting *list, uint32_t index)
{
    if (list->type == TRK_SETTING_TEXT_LIST)
        return (struct trk_setting){list->key, TRK_SETTING_TEXT, list->offset + index * list->item_bytes,
                                    .capacity = list->item_bytes};
    return (struct trk_setting){.key = list->key,
                                .type =
                                    list->type == TRK_SETTING_VECTOR ? TRK_SETTING_FLOAT : TRK_SETTING_U32,
                                .offset = list->offset + index * sizeof(uint32_t),
                                .min = list->min,
                                .max = list->max};
}

static void set_default_items(const struct trk_setting *list, size_t item_bytes, char *values)
{
    assert(list->default_count <= list->capacity);
    if (list->default_count > 0)
        memcpy(values + list->offset, list->default_items, list->default_count * item_bytes);
    memcpy(values + list->count_offset, &list->default_count, sizeof list->default_count);
}

static void set_defaults(const struct trk_setting *table, char *values)
{
    for (const struct trk_setting *setting = table; setting->key; setting++) {
        if (setting->type == TRK_SETTING_GROUP) {
            set_defaults(setting->members, values + setting->offset);
        } else if (setting->type == TRK_SETTING_LIST) {
            set_default_items(setting, setting->item_bytes, values);
        } else if (trk_setting_has_scalars(setting)) {
            set_default_items(setting, sizeof(uint32_t), values);
        } else if (setting->default_text) {
            struct trk_error error;
            bool default_is_valid = trk_setting_parse(setting, setting->default_text, values, &error);
            assert(default_is_valid);
            (void)default_is_valid;
        }
    }
}

void trk_settings_defaults(const struct trk_setting *table, void *values, size_t values_bytes)
{
    memset(values, 0, values_bytes);
    set_defaults(table, values);
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return XXH64(text, strlen(text) + 1, hash);
}

static uint64_t hash_table(uint64_t hash, const struct trk_setting *table, const char *values);

static uint64_t hash_setting(uint64_t hash, const struct trk_setting *setting, const char *values)
{
    const char *value = values + setting->offset;
    struct trk_setting_text room;
    hash = hash_text(hash, setting->key);
    switch (setting->type) {
    case TRK_SETTING_GROUP:
        return hash_table(hash, setting->members, value);
    case TRK_SETTING_LIST:
        for (uint32_t i = 0; i < trk_setting_count(setting, values); i++)
            hash = hash_table(hash, setting->members, value + i * setting->item_bytes);
        return hash;
    case TRK_SETTING_U32_LIST:
    case TRK_SETTING_VECTOR:
        return XXH64(value, trk_setting_count(setting, values) * sizeof(uint32_t), hash);
    case TRK_SETTING_TEXT_LIST:
        for (uint32_t i = 0; i < trk_setting_count(setting, values); i++)
            hash = hash_text(hash, value + i * setting->item_bytes);
        return hash;
    default:
        return hash_text(hash, trk_setting_format(setting, values, &room));
    }
}

static uint64_t hash_table(uint64_t hash, const struct trk_setting *table, const char *values)
{
    for (; table->key; table++)
        hash = table->names_conditions ? hash : hash_setting(hash, table, values);
    return hash;
}

uint64_t trk_settings_hash(const struct trk_setting *table, const void *values)
{
    return hash_table(0, table, values);
}

bool trk_setting_equal(const struct trk_setting *setting, const void *values, const void *other_values)
{
    return hash_setting(0, setting, values) == hash_setting(0, setting, other_values);
}
