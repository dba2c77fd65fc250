#include "tools/pipelines/raw_file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "tools/files/recording_reader.h"
#include "trackd/recording.h"

struct trk_raw_file {
    FILE *stream;
    const char *path;
    const struct trk_pipeline_tools *tools;
    struct trk_recording_reader *recording; /* NULL for a bare file */
    uint64_t file_bytes;                    /* 0 if unknown */
    uint64_t events_read;
    struct trk_header header;
    struct trk_buffer body;
};

/* Peeks at the magic number. This works on a pipe too, because glibc can unget several bytes. */
static bool starts_as_recording(FILE *stream)
{
    uint8_t start[sizeof TRK_RECORDING_MAGIC - 1];
    const size_t count = fread(start, 1, sizeof start, stream);
    for (size_t i = count; i > 0; i--)
        (void)ungetc(start[i - 1], stream);
    return count == sizeof start && memcmp(start, TRK_RECORDING_MAGIC, sizeof start) == 0;
}

static bool open_recording(struct trk_raw_file *raw, bool pipeline_is_given, struct trk_error *error)
{
    raw->recording = trk_recording_reader_open(raw->stream, error);
    if (!raw->recording)
        return false;
    const uint16_t pipeline = trk_recording_reader_pipeline(raw->recording);
    const struct trk_pipeline_tools *tools = pipeline == 0 ? raw->tools : trk_tools_with_id(pipeline, error);
    if (tools && pipeline_is_given && tools != raw->tools)
        return trk_fail(error, "its events are for the %s pipeline, not %s", tools->name, raw->tools->name);
    raw->tools = tools;
    return tools != NULL;
}

static bool open_stream(struct trk_raw_file *raw, const char *pipeline_name, struct trk_error *error)
{
    struct stat status;
    raw->tools = trk_tools_named(pipeline_name, error);
    if (!raw->tools)
        return false;
    raw->stream = fopen(raw->path, "rbe");
    if (!raw->stream || fstat(fileno(raw->stream), &status) != 0)
        return trk_fail(error, "cannot open %s: %s", raw->path, strerror(errno));
    if (S_ISDIR(status.st_mode))
        return trk_fail(error, "%s is a folder; name the file of raw events", raw->path);
    raw->file_bytes = S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
    raw->header.type = TRK_TYPE_RAW;
    return !starts_as_recording(raw->stream) || open_recording(raw, pipeline_name != NULL, error) ||
           trk_fail(error, "%s: %s", raw->path, error->text);
}

struct trk_raw_file *trk_raw_open(const char *path, const char *pipeline_name, struct trk_error *error)
{
    struct trk_raw_file *raw = calloc(1, sizeof *raw);
    if (!raw) {
        trk_fail(error, "no memory to read %s", path);
        return NULL;
    }
    raw->path = path;
    if (open_stream(raw, pipeline_name, error))
        return raw;
    trk_raw_close(raw);
    return NULL;
}

void trk_raw_close(struct trk_raw_file *raw)
{
    if (!raw)
        return;
    if (raw->stream)
        (void)fclose(raw->stream);
    trk_recording_reader_close(raw->recording);
    trk_buffer_free(&raw->body);
    free(raw);
}

const struct trk_pipeline_tools *trk_raw_tools(const struct trk_raw_file *raw)
{
    return raw->tools;
}

const struct trk_header *trk_raw_header(const struct trk_raw_file *raw)
{
    return &raw->header;
}

static enum trk_read next_recorded(struct trk_raw_file *raw, struct trk_event *event, struct trk_error *error)
{
    enum trk_read status = trk_recording_reader_next(raw->recording, &raw->header, event, &raw->body, error);
    if (status == TRK_READ_FAILED)
        trk_fail(error, "%s: %s", raw->path, error->text);
    if (status == TRK_READ_END && trk_recording_reader_cut_short(raw->recording))
        (void)fprintf(stderr,
                      "trackctl: warning: %s is cut short; it was read up to its last whole message\n",
                      raw->path);
    return status;
}

enum trk_read trk_raw_next(struct trk_raw_file *raw, struct trk_event *event, struct trk_error *error)
{
    raw->body.size = 0;
    if (raw->recording)
        return next_recorded(raw, event, error);
    enum trk_read status = raw->tools->read_bare(raw->stream, &raw->body, error);
    if (status == TRK_READ_FAILED)
        trk_fail(error, "%s: event %" PRIu64 ": %s", raw->path, raw->events_read + 1, error->text);
    if (status == TRK_READ_EVENT)
        *event = (struct trk_event){.record = {.number = ++raw->events_read, .part_count = 1},
                                    .body = trk_buffer_bytes(&raw->body)};
    return status;
}

double trk_raw_fraction(const struct trk_raw_file *raw)
{
    return raw->file_bytes > 0 ? (double)ftello(raw->stream) / (double)raw->file_bytes : -1;
}
