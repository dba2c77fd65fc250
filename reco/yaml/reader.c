/* The walk follows the tables, not the document, so aliases cannot make it long. Only merges follow the
 * document, and they are counted. */
#include "reco/yaml/reader.h"

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <string.h>

struct reader {
    struct trk_reading *reading;
    yaml_document_t document;
    char key[256]; /* where the walk is, as in inputs[0].endpoint */
    size_t merged_keys;
    struct trk_error *error;
};

struct entry {
    const yaml_node_t *key, *value;
};

/* Puts the place in front of the error. */
static bool locate(struct reader *reader, const yaml_node_t *node)
{
    return trk_fail(reader->error, "%s:%zu: %s%s%s", reader->reading->path, trk_node_line(node), reader->key,
                    *reader->key ? ": " : "", reader->error->text);
}

#define FAIL_AT(reader, node, ...) (trk_fail((reader)->error, __VA_ARGS__), locate(reader, node))

/* Both return the length to which reader->key is cut on the way back. */
static size_t enter_key(struct reader *reader, const char *key)
{
    size_t length = strlen(reader->key);
    snprintf(reader->key + length, sizeof reader->key - length, "%s%.100s", length ? "." : "", key);
    return length;
}

static size_t enter_item(struct reader *reader, uint32_t index)
{
    size_t length = strlen(reader->key);
    snprintf(reader->key + length, sizeof reader->key - length, "[%u]", index);
    return length;
}

static const char *scalar_text(const yaml_node_t *node)
{
    return (const char *)node->data.scalar.value;
}

static bool fail_on_type(struct reader *reader, const yaml_node_t *node, const char *expected)
{
    if (trk_node_is_null(node))
        return FAIL_AT(reader, node, "has no value; expected %s", expected);
    if (node->type == YAML_SCALAR_NODE)
        return FAIL_AT(reader, node, "expected %s, not '%.100s'", expected, scalar_text(node));
    return FAIL_AT(reader, node, "expected %s, not %s", expected,
                   node->type == YAML_SEQUENCE_NODE ? "a list" : "keys with values");
}

static bool collect_entries(struct reader *reader, const yaml_node_t *mapping,
                            const struct trk_setting *table, struct entry *entries, unsigned depth);

/* `<<: *anchor` or `<<: [*first, *second]` supplies the keys that are still missing. */
static bool merge_entries(struct reader *reader, const yaml_node_t *source, const struct trk_setting *table,
                          struct entry *entries, unsigned depth)
{
    if (depth > TRK_CONFIG_MAX_DEPTH || ++reader->merged_keys > TRK_CONFIG_MAX_MERGED_KEYS)
        return FAIL_AT(reader, source, "merges ('<<') refer to themselves or multiply without end");
    if (source->type == YAML_SEQUENCE_NODE) {
        for (const yaml_node_item_t *item = source->data.sequence.items.start;
             item < source->data.sequence.items.top; item++)
            if (!merge_entries(reader, yaml_document_get_node(&reader->document, *item), table, entries,
                               depth + 1))
                return false;
        return true;
    }
    struct entry merged[TRK_MAX_TABLE_ROWS] = {0};
    if (!collect_entries(reader, source, table, merged, depth))
        return false;
    for (size_t row = 0; table[row].key; row++)
        if (!entries[row].key)
            entries[row] = merged[row];
    return true;
}

static bool claim_entry(struct reader *reader, struct entry *slot, struct entry entry)
{
    if (slot->key) {
        enter_key(reader, scalar_text(entry.key));
        return FAIL_AT(reader, entry.key, "duplicate key; it is already set on line %zu",
                       trk_node_line(slot->key));
    }
    *slot = entry;
    return true;
}

static bool place_entry(struct reader *reader, struct entry entry, const struct trk_setting *table,
                        struct entry *entries, struct entry *merge)
{
    if (entry.key->type != YAML_SCALAR_NODE)
        return fail_on_type(reader, entry.key, "a key's name");
    const char *key = scalar_text(entry.key);
    const struct trk_setting *setting = trk_setting_named(table, key);
    if (setting)
        return claim_entry(reader, &entries[setting - table], entry);
    if (strcmp(key, "<<") == 0)
        return claim_entry(reader, merge, entry);
    if (table == reader->reading->table && strncmp(key, "x-", 2) == 0)
        return true; /* x- keys only hold anchors */
    enter_key(reader, key);
    trk_fail_unknown_key(reader->reading->table, table, key, reader->error);
    return locate(reader, entry.key);
}

/* Sorts a mapping's entries by the table's rows. */
static bool collect_entries(struct reader *reader, const yaml_node_t *mapping,
                            const struct trk_setting *table, struct entry *entries, unsigned depth)
{
    if (trk_node_is_null(mapping))
        return true;
    if (mapping->type != YAML_MAPPING_NODE) {
        char expected[100];
        snprintf(expected, sizeof expected, "keys such as '%s: ...'", table->key ? table->key : "key");
        return fail_on_type(reader, mapping, expected);
    }
    struct entry merge = {0};
    for (const yaml_node_pair_t *pair = mapping->data.mapping.pairs.start;
         pair < mapping->data.mapping.pairs.top; pair++) {
        struct entry entry = {yaml_document_get_node(&reader->document, pair->key),
                              yaml_document_get_node(&reader->document, pair->value)};
        reader->merged_keys += depth > 0;
        if (!place_entry(reader, entry, table, entries, &merge))
            return false;
    }
    return !merge.key || merge_entries(reader, merge.value, table, entries, depth + 1);
}

static bool parse_path(const struct reader *reader, const struct trk_setting *setting, const char *text,
                       void *values)
{
    if (*text == '/' || *text == '\0')
        return trk_setting_parse(setting, text, values, reader->error);
    if (*text == '~' || *text == '$')
        return trk_fail(reader->error, "'%c' is not expanded; write the path in full", *text);
    char file[PATH_MAX];
    char folder[PATH_MAX];
    char path[2 * PATH_MAX];
    snprintf(file, sizeof file, "%s", reader->reading->path);
    if (!realpath(dirname(file), folder))
        return trk_fail(reader->error, "cannot find this file's folder: %s", strerror(errno));
    if (snprintf(path, sizeof path, "%s/%s", strcmp(folder, "/") == 0 ? "" : folder, text) >=
        (int)sizeof path)
        return trk_fail(reader->error, "the path is too long");
    return trk_setting_parse(setting, path, values, reader->error);
}

static bool passes_check(struct reader *reader, const yaml_node_t *node, const struct trk_setting *setting,
                         const void *value)
{
    return !setting->check || setting->check(value, reader->error) || locate(reader, node);
}

static bool read_scalar(struct reader *reader, const yaml_node_t *node, const struct trk_setting *setting,
                        char *values)
{
    if (node->type != YAML_SCALAR_NODE || trk_node_is_null(node))
        return fail_on_type(reader, node, "a single value");
    const char *text = scalar_text(node);
    for (const char *next = text; *next; next++)
        if (iscntrl((uint8_t)*next))
            return FAIL_AT(reader, node, "the value holds a line break or another control character");
    bool parsed = setting->type == TRK_SETTING_PATH ? parse_path(reader, setting, text, values)
                                                    : trk_setting_parse(setting, text, values, reader->error);
    if (!parsed)
        return locate(reader, node);
    bool is_default = setting->default_text && strcmp(text, setting->default_text) == 0;
    return is_default || passes_check(reader, node, setting, values + setting->offset);
}

static bool read_mapping(struct reader *reader, const yaml_node_t *node, const struct trk_setting *table,
                         char *values);

static bool read_item(struct reader *reader, const yaml_node_t *node, const struct trk_setting *list,
                      uint32_t index, char *values)
{
    if (trk_setting_has_scalars(list)) {
        struct trk_setting element = trk_setting_element(list, index);
        element.check = list->check;
        return read_scalar(reader, node, &element, values);
    }
    char *item = values + list->offset + index * list->item_bytes;
    trk_settings_defaults(list->members, item, list->item_bytes);
    return read_mapping(reader, node, list->members, item) && passes_check(reader, node, list, item);
}

static bool read_list(struct reader *reader, const yaml_node_t *node, const struct trk_setting *list,
                      char *values, bool required)
{
    if (node->type != YAML_SEQUENCE_NODE)
        return fail_on_type(reader, node, "a list ('- ' before each item, or [a, b])");
    const yaml_node_item_t *items = node->data.sequence.items.start;
    uint32_t count = (uint32_t)(node->data.sequence.items.top - items);
    if (list->type == TRK_SETTING_VECTOR && count != 0 && count != list->capacity)
        return FAIL_AT(reader, node, "has %u numbers, not %zu", count, list->capacity);
    if (count > list->capacity)
        return FAIL_AT(reader, node, "has %u items; the most is %zu", count, list->capacity);
    if (required && list->type == TRK_SETTING_LIST && count < list->min)
        return FAIL_AT(reader, node, "has %u items; the least is %g", count, list->min);
    size_t item_bytes = list->item_bytes > 0 ? list->item_bytes : sizeof(uint32_t);
    memset(values + list->offset, 0, list->capacity * item_bytes);
    memcpy(values + list->count_offset, &count, sizeof count);
    for (uint32_t i = 0; i < count; i++) {
        size_t parent_length = enter_item(reader, i);
        if (!read_item(reader, yaml_document_get_node(&reader->document, items[i]), list, i, values))
            return false;
        reader->key[parent_length] = '\0';
    }
    return true;
}

static bool read_entry(struct reader *reader, const yaml_node_t *mapping, struct entry entry,
                       const struct trk_setting *setting, char *values, bool required)
{
    if (!entry.key)
        return !required || !trk_setting_is_required(setting) ||
               FAIL_AT(reader, mapping, "this key is required");
    switch (setting->type) {
    case TRK_SETTING_GROUP:
        return read_mapping(reader, entry.value, setting->members, values + setting->offset) &&
               passes_check(reader, entry.key, setting, values + setting->offset);
    case TRK_SETTING_LIST:
    case TRK_SETTING_U32_LIST:
    case TRK_SETTING_VECTOR:
    case TRK_SETTING_TEXT_LIST:
        return read_list(reader, entry.value, setting, values, required);
    default:
        return read_scalar(reader, entry.value, setting, values);
    }
}

static bool read_mapping(struct reader *reader, const yaml_node_t *node, const struct trk_setting *table,
                         char *values)
{
    struct entry entries[TRK_MAX_TABLE_ROWS] = {0};
    for (size_t row = 0; table[row].key; row++)
        assert(row < TRK_MAX_TABLE_ROWS);
    if (!collect_entries(reader, node, table, entries, 0))
        return false;
    bool is_root = table == reader->reading->table;
    for (size_t row = 0; table[row].key; row++) {
        size_t parent_length = enter_key(reader, table[row].key);
        if (!read_entry(reader, node, entries[row], &table[row], values,
                        !(is_root && reader->reading->partial)))
            return false;
        reader->key[parent_length] = '\0';
        if (is_root)
            reader->reading->lines[row] = entries[row].key ? trk_node_line(entries[row].key) : 0;
    }
    return true;
}

bool trk_read_settings(struct trk_reading *reading, const uint8_t *bytes, size_t size, void *values,
                       struct trk_error *error)
{
    struct reader reader = {.reading = reading, .error = error};
    bool good = trk_document_load(&reader.document, reading->path, bytes, size, error);
    if (good) {
        good = read_mapping(&reader, yaml_document_get_root_node(&reader.document), reading->table, values);
        yaml_document_delete(&reader.document);
    }
    /* The message quotes the file, and must stay one line of a log. */
    for (char *next = error->text; !good && *next; next++)
        if (iscntrl((uint8_t)*next))
            *next = '?';
    return good;
}
