#include "tools/pipelines/raw_file.h"

#include <err.h>
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "tools/files/recording_reader.h"
#include "tools/tpc/tools.h"

enum {
    MAX_WARNINGS = 10
};

struct trk_raw_file {
    const struct trk_pipeline_tools *tools;
    const struct trk_file_format *format;
    struct trk_file_reader reader;
    const char *path;
    glob_t files; /* none if the path names one file */
    size_t files_opened;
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
    &trk_tpc_page_format,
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
    raw->tools = tools ? tools : raw->tools;
    return tools != NULL;
}

/* The errors of a table start with its path already. */
static void name_file(const struct trk_raw_file *raw, struct trk_error *error)
{
    const char *path = raw->reader.file.path;
    if (strncmp(error->text, path, strlen(path)) != 0 || error->text[strlen(path)] != ':')
        trk_fail(error, "%s: %s", path, error->text);
}

/* Lists the files that a folder or a pattern stands for. If there are none, opening the path says why. */
static void list_files(struct trk_raw_file *raw)
{
    struct stat status;
    if (stat(raw->path, &status) != 0) {
        (void)glob(raw->path, 0, NULL, &raw->files);
        return;
    }
    const char *const *name = S_ISDIR(status.st_mode) ? raw->tools->folder_patterns : NULL;
    for (; name && *name && raw->files.gl_pathc == 0; name++) {
        char pattern[3 * PATH_MAX];
        char *end = pattern;
        for (const char *next = raw->path; *next; next++) {
            if (strchr("*?[\\", *next))
                *end++ = '\\';
            *end++ = *next;
        }
        (void)snprintf(end, PATH_MAX, "/%s", *name);
        (void)glob(pattern, 0, NULL, &raw->files);
    }
}

static void close_file(struct trk_raw_file *raw)
{
    if (raw->format && raw->format->close)
        raw->format->close(raw->reader.state);
    free(raw->reader.state);
    trk_input_file_close(&raw->reader.file);
    raw->format = NULL;
    raw->reader.state = NULL;
}

static bool open_next_file(struct trk_raw_file *raw, bool pipeline_is_given, struct trk_error *error)
{
    const char *path = raw->files.gl_pathc > 0 ? raw->files.gl_pathv[raw->files_opened] : raw->path;
    raw->files_opened++;
    close_file(raw);
    raw->reader.header = (struct trk_header){.type = TRK_TYPE_RAW};
    if (!trk_input_file_open(&raw->reader.file, path, error))
        return false;
    if (open_format(raw, pipeline_is_given, error))
        return true;
    name_file(raw, error);
    close_file(raw);
    return false;
}

struct trk_raw_file *trk_raw_open(const char *path, const char *pipeline_name, struct trk_error *error)
{
    struct trk_raw_file *raw = trk_allocate(sizeof *raw, "a reader", error);
    if (!raw)
        return NULL;
    raw->path = path;
    raw->tools = trk_tools_named(pipeline_name, error);
    if (raw->tools) {
        list_files(raw);
        if (open_next_file(raw, pipeline_name != NULL, error))
            return raw;
    }
    trk_raw_close(raw);
    return NULL;
}

void trk_raw_set_conditions(struct trk_raw_file *raw, const char *conditions_path)
{
    raw->reader.conditions_path = conditions_path;
}

void trk_raw_close(struct trk_raw_file *raw)
{
    if (!raw)
        return;
    close_file(raw);
    globfree(&raw->files);
    trk_buffer_free(&raw->reader.body);
    trk_buffer_free(&raw->reader.source_hits);
    free(raw->reader.cache);
    free(raw);
}

const char *trk_raw_path(const struct trk_raw_file *raw)
{
    return raw->reader.file.path;
}

struct trk_bytes trk_raw_source_hits(const struct trk_raw_file *raw)
{
    return trk_buffer_bytes(&raw->reader.source_hits);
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
    while (status == TRK_READ_DAMAGED ||
           (status == TRK_READ_END && raw->files_opened < raw->files.gl_pathc)) {
        if (!raw->format || (status == TRK_READ_END && !open_next_file(raw, true, error)))
            return TRK_READ_FAILED;
        reader->body.size = reader->source_hits.size = 0;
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
    if (raw->damage_count == 0 && raw->reader.rows_skipped > 0)
        return trk_fail(error, "%s: rows that could not be read: %" PRIu64 "; events read: %" PRIu64,
                        raw->path, raw->reader.rows_skipped, raw->events_read);
    return raw->damage_count == 0 ||
           trk_fail(error, "%s: events damaged or lost: %" PRIu64 "; events read: %" PRIu64, raw->path,
                    raw->damage_count, raw->events_read);
}

double trk_raw_fraction(const struct trk_raw_file *raw)
{
    const double of_file = raw->format ? trk_input_file_fraction(&raw->reader.file) : -1;
    return raw->files.gl_pathc > 1 ? ((double)raw->files_opened - 1 + of_file) / (double)raw->files.gl_pathc
                                   : of_file;
}
