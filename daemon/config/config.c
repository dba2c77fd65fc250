/* Joins the daemon's table and those of the pipelines into the table of a whole file. */
#include "daemon/config/config.h"

#include <assert.h>
#include <errno.h>
#include <stdalign.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/config/printer.h"
#include "reco/yaml/reader.h"

enum {
    MAX_PIPELINES = 8
};

/* What the table describes. The settings of every pipeline follow it in the same allocation. */
struct file_values {
    struct trk_config config;
    uint32_t pipeline_index;
};

struct schema {
    struct trk_setting rows[TRK_MAX_TABLE_ROWS];
    const char *pipeline_names[MAX_PIPELINES + 1];
    size_t first_pipeline_row;
    size_t values_bytes;
};

static void build_schema(struct schema *schema)
{
    *schema = (struct schema){.values_bytes = sizeof(struct file_values)};
    struct trk_setting *row = schema->rows;
    *row++ =
        (struct trk_setting){.key = "pipeline",
                             .type = TRK_SETTING_CHOICE,
                             .offset = offsetof(struct file_values, pipeline_index),
                             .default_text = trk_pipelines[0]->name,
                             .choices = schema->pipeline_names,
                             .help = "What to reconstruct. Its settings go under a key of the same name."};
    for (const struct trk_setting *setting = trk_daemon_settings_table; setting->key; setting++, row++) {
        assert(row < schema->rows + TRK_MAX_TABLE_ROWS - MAX_PIPELINES - 1);
        *row = *setting;
        row->offset += offsetof(struct file_values, config.daemon);
        row->count_offset += offsetof(struct file_values, config.daemon);
    }
    schema->first_pipeline_row = (size_t)(row - schema->rows);
    for (size_t i = 0; trk_pipelines[i]; i++, row++) {
        assert(i < MAX_PIPELINES);
        schema->pipeline_names[i] = trk_pipelines[i]->name;
        *row = (struct trk_setting){.key = trk_pipelines[i]->name,
                                    .type = TRK_SETTING_GROUP,
                                    .offset = roundup(schema->values_bytes, alignof(max_align_t)),
                                    .members = trk_pipelines[i]->settings,
                                    .help = "The settings of the pipeline of this name."};
        schema->values_bytes = row->offset + trk_pipelines[i]->settings_bytes;
    }
}

static bool is_other_pipeline(const struct schema *schema, const struct file_values *values, size_t row)
{
    return row >= schema->first_pipeline_row && row != schema->first_pipeline_row + values->pipeline_index;
}

static bool choose_pipeline(const struct schema *schema, const struct trk_reading *reading,
                            struct file_values *values, struct trk_error *error)
{
    values->config.pipeline = trk_pipelines[values->pipeline_index];
    values->config.pipeline_settings =
        (char *)values + schema->rows[schema->first_pipeline_row + values->pipeline_index].offset;
    for (size_t row = 0; schema->rows[row].key; row++) {
        const char *key = schema->rows[row].key;
        if (is_other_pipeline(schema, values, row) && reading->lines[row])
            return trk_fail(error,
                            "%s:%zu: %s: the pipeline is %s; set 'pipeline: %s' or remove these settings",
                            reading->path, reading->lines[row], key, values->config.pipeline->name, key);
    }
    return true;
}

struct trk_config *trk_config_parse(const char *path, const uint8_t *bytes, size_t size,
                                    enum trk_config_use use, struct trk_error *error)
{
    struct schema schema;
    build_schema(&schema);
    struct file_values *values = malloc(schema.values_bytes);
    if (!values) {
        trk_fail(error, "%s: no memory for the settings", path);
        return NULL;
    }
    trk_settings_defaults(schema.rows, values, schema.values_bytes);
    struct trk_reading reading = {.path = path, .table = schema.rows, .partial = use == TRK_CONFIG_FOR_TOOL};
    if (trk_read_settings(&reading, bytes, size, values, error) &&
        choose_pipeline(&schema, &reading, values, error))
        return &values->config;
    free(values);
    return NULL;
}

/* A list of numbers, such as the masked modules, keeps what the configuration has. */
static bool join_lists(const struct trk_setting *table, const char *earlier, char *values,
                       struct trk_error *error)
{
    for (const struct trk_setting *list = table; list->key; list++)
        for (uint32_t i = 0; list->type == TRK_SETTING_U32_LIST && i < trk_setting_count(list, earlier);
             i++) {
            const uint32_t number = ((const uint32_t *)(earlier + list->offset))[i];
            uint32_t *numbers = (uint32_t *)(values + list->offset),
                     *count = (uint32_t *)(values + list->count_offset), place = 0;
            while (place < *count && numbers[place] != number)
                place++;
            if (place == list->capacity)
                return trk_fail(error, "%s: with those of the calibration, there are more than %zu",
                                list->key, list->capacity);
            numbers[place] = number;
            *count += place == *count;
        }
    return true;
}

static bool read_calibration(struct trk_config *config, struct trk_error *error)
{
    const char *path = config->daemon.calibration;
    const struct trk_setting table[] = {
        {.key = config->pipeline->name, .type = TRK_SETTING_GROUP, .members = config->pipeline->settings},
        {0}};
    struct trk_reading reading = {.path = path, .table = table};
    char *earlier = trk_allocate(config->pipeline->settings_bytes, "the settings", error);
    if (!earlier)
        return false;
    memcpy(earlier, config->pipeline_settings, config->pipeline->settings_bytes);
    size_t size;
    uint8_t *bytes = trk_document_bytes(path, &size);
    bool ok = bytes
                  ? trk_read_settings(&reading, bytes, size, (void *)config->pipeline_settings, error)
                  : trk_fail(error, "%s: cannot read the calibration: %s; set that key once the file exists",
                             path, strerror(errno));
    ok = ok && join_lists(config->pipeline->settings, earlier, (char *)config->pipeline_settings, error);
    free(earlier);
    free(bytes);
    return ok &&
           (reading.lines[0] || trk_fail(error, "%s: the calibration has no key '%s'", path, table->key));
}

struct trk_config *trk_config_read(const char *path, enum trk_config_use use, struct trk_error *error)
{
    struct trk_config *config = NULL;
    size_t size;
    uint8_t *bytes = trk_document_bytes(path, &size);
    if (bytes)
        config = trk_config_parse(path, bytes, size, use, error);
    else
        trk_fail(error, "%s: cannot read the configuration: %s", path, strerror(errno));
    free(bytes);
    if (!config || !config->daemon.calibration[0] || read_calibration(config, error))
        return config;
    free(config);
    return NULL;
}

void trk_config_print(const struct trk_config *config, FILE *out)
{
    const struct file_values *values = (const struct file_values *)config;
    struct schema schema;
    build_schema(&schema);
    for (size_t row = 0; schema.rows[row].key; row++)
        if (!is_other_pipeline(&schema, values, row))
            trk_print_setting(&schema.rows[row], (const char *)values, 0, out);
}

void trk_config_print_reference(FILE *out)
{
    struct schema schema;
    build_schema(&schema);
    trk_print_reference(schema.rows, out);
}
