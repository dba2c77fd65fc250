#include "tools/pipelines/raw_file.h"

#include <err.h>
#include <inttypes.h>
#include <stdlib.h>

#include "tools/files/recording_reader.h"

enum {
    MAX_WARNINGS = 10
};

struct trk_raw_file {
    const struct trk_pipeline_tools *tools;
    const struct trk_file_format *format;
    struct trk_file_reader reader;
    uint64_t events_read, damage_count;
};

static bool is_root_file(struct trk_input_file *file)
{
    /* A table may start with these letters too, but not with the zero byte of the version after them. */
    const struct trk_bytes start = trk_input_file_peek(file, sizeof "root");
    return start.size == sizeof "root" && memcmp(start.data, "root", start.size) == 0;
}

static bool is_archive(struct trk_input_file *file)
{
    static const char *const magics[] = {"PK\3\4", "\3757zXZ", "\x28\xB5\x2F\xFD", "BZh91AY&SY"};
    for (size_t i = 0; i < sizeof magics / sizeof *magics; i++)
        if (trk_file_starts_with(file, magics[i]))
            return true;
    return false;
}

static const struct trk_file_format *const common_formats[] = {
    &trk_recording_format,
    &(const struct trk_file_format){
        is_root_file, .refusal =
                          "this is a ROOT file, which trackctl does not read. For CMS data, convert it "
                          "to FRD files with CMSSW's convertToRaw"},
    &(const struct trk_file_format){
        is_archive, .refusal =
                        "this is a zip, xz, zstd or bzip2 file, and trackctl unpacks only gzip. Unpack "
                        "it first, or save a spreadsheet as CSV"},
    NULL,
};

static const struct trk_file_format *find_format(const struct trk_file_format *const *formats,
                                                 struct trk_input_file *file)
{
    while (*formats && (*formats)->recognises && !(*formats)->recognises(file))
        formats++;
    return *formats;
}

static bool open_format(struct trk_raw_file *raw, bool pipeline_is_given, struct trk_error *error)
{
    struct trk_file_reader *reader = &raw->reader;
    const struct trk_file_format *format = find_format(common_formats, &reader->file);
    format = format ? format : find_format(raw->tools->formats, &reader->file);
    if (format->refusal)
        return trk_fail(error, "%s", format->refusal);
    reader->state = trk_allocate(format->state_bytes + 1, "a reader", error);
    if (!reader->state)
        return false;
    raw->format = format;
    if (format->open && !format->open(reader, error))
        return false;
    const uint16_t pipeline = reader->header.pipeline;
    const struct trk_pipeline_tools *tools = pipeline == 0 ? raw->tools : trk_tools_with_id(pipeline, error);
    if (tools && pipeline_is_given && tools != raw->tools)
        return trk_fail(error, "its events are for the %s pipeline, not %s", tools->name, raw->tools->name);
    raw->tools = tools;
    return tools != NULL;
}

/* The errors of a table start with its path already. */
static void name_file(const struct trk_raw_file *raw, struct trk_error *error)
{
    const char *path = raw->reader.file.path;
    if (strncmp(error->text, path, strlen(path)) != 0 || error->text[strlen(path)] != ':')
        trk_fail(error, "%s: %s", path, error->text);
}

struct trk_raw_file *trk_raw_open(const char *path, const char *pipeline_name, struct trk_error *error)
{
    struct trk_raw_file *raw = trk_allocate(sizeof *raw, "a reader", error);
    if (!raw)
        return NULL;
    raw->reader.header.type = TRK_TYPE_RAW;
    raw->tools = trk_tools_named(pipeline_name, error);
    if (raw->tools && trk_input_file_open(&raw->reader.file, path, error)) {
        if (open_format(raw, pipeline_name != NULL, error))
            return raw;
        name_file(raw, error);
    }
    trk_raw_close(raw);
    return NULL;
}

void trk_raw_close(struct trk_raw_file *raw)
{
    if (!raw)
        return;
    if (raw->format && raw->format->close)
        raw->format->close(raw->reader.state);
    free(raw->reader.state);
    trk_input_file_close(&raw->reader.file);
    trk_buffer_free(&raw->reader.body);
    free(raw);
}

const struct trk_pipeline_tools *trk_raw_tools(const struct trk_raw_file *raw)
{
    return raw->tools;
}

const struct trk_header *trk_raw_header(const struct trk_raw_file *raw)
{
    return &raw->reader.header;
}

enum trk_read trk_raw_next(struct trk_raw_file *raw, struct trk_event *event, struct trk_error *error)
{
    struct trk_file_reader *reader = &raw->reader;
    enum trk_read status = TRK_READ_DAMAGED;
    while (status == TRK_READ_DAMAGED) {
        reader->body.size = 0;
        reader->record = (struct trk_event_record){.number = raw->events_read + 1, .part_count = 1};
        status = raw->format->next(reader, error);
        if (status == TRK_READ_FAILED || status == TRK_READ_DAMAGED)
            name_file(raw, error);
        if (status == TRK_READ_DAMAGED && raw->damage_count++ < MAX_WARNINGS)
            warnx("warning: %s", error->text);
    }
    raw->events_read += status == TRK_READ_EVENT;
    *event = (struct trk_event){reader->record, trk_buffer_bytes(&reader->body)};
    return status == TRK_READ_END && !trk_raw_was_sound(raw, error) ? TRK_READ_FAILED : status;
}

bool trk_raw_was_sound(const struct trk_raw_file *raw, struct trk_error *error)
{
    return raw->damage_count == 0 ||
           trk_fail(error, "%s: events damaged or lost: %" PRIu64 "; events read: %" PRIu64,
                    raw->reader.file.path, raw->damage_count, raw->events_read);
}

double trk_raw_fraction(const struct trk_raw_file *raw)
{
    return trk_input_file_fraction(&raw->reader.file);
}
