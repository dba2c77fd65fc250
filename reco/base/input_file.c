#include "reco/base/input_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum {
    STEP_BYTES = 1 << 20
};

bool trk_input_file_open(struct trk_input_file *file, const char *path, struct trk_error *error)
{
    struct stat status;
    *file = (struct trk_input_file){.path = path, .descriptor = open(path, O_RDONLY | O_CLOEXEC)};
    if (file->descriptor < 0)
        return trk_fail(error, "cannot open %s: %s", path, strerror(errno));
    const bool known = fstat(file->descriptor, &status) == 0;
    if (known && S_ISDIR(status.st_mode))
        trk_fail(error, "%s is a folder; name a file", path);
    else if (!(file->stream = gzdopen(file->descriptor, "rb")))
        trk_fail(error, "no memory to read %s", path);
    if (!file->stream)
        close(file->descriptor);
    file->stored_bytes = known && S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
    return file->stream != NULL;
}

void trk_input_file_close(struct trk_input_file *file)
{
    if (file->stream)
        gzclose(file->stream);
    trk_buffer_free(&file->peeked);
    file->stream = NULL;
}

static size_t read_stream(struct trk_input_file *file, void *data, size_t bytes)
{
    const size_t got = file->failure || bytes == 0 ? 0 : gzfread(data, 1, bytes, file->stream);
    int code = Z_OK;
    if (got < bytes && !file->failure)
        gzerror(file->stream, &code);
    if (code != Z_OK)
        file->failure = code == Z_ERRNO ? strerror(errno) : "the gzip data are damaged or cut short";
    return got;
}

size_t trk_input_file_read(struct trk_input_file *file, void *data, size_t bytes)
{
    const size_t waiting = file->peeked.size - file->peeked_used;
    const size_t taken = bytes < waiting ? bytes : waiting;
    if (taken > 0)
        memcpy(data, file->peeked.data + file->peeked_used, taken);
    file->peeked_used += taken;
    return taken + read_stream(file, (uint8_t *)data + taken, bytes - taken);
}

static uint64_t append_with(size_t (*reader)(struct trk_input_file *, void *, size_t),
                            struct trk_input_file *file, uint64_t bytes, struct trk_buffer *buffer)
{
    uint64_t total = 0;
    for (bool more = true; more && total < bytes;) {
        const size_t wanted = bytes - total < STEP_BYTES ? bytes - total : STEP_BYTES;
        void *end = trk_buffer_extend(buffer, wanted);
        if (!end) {
            file->failure = "out of memory";
            break;
        }
        const size_t got = reader(file, end, wanted);
        buffer->size -= wanted - got;
        total += got;
        more = got == wanted;
    }
    return total;
}

uint64_t trk_input_file_append(struct trk_input_file *file, uint64_t bytes, struct trk_buffer *buffer)
{
    return append_with(trk_input_file_read, file, bytes, buffer);
}

struct trk_bytes trk_input_file_peek(struct trk_input_file *file, size_t bytes)
{
    struct trk_buffer *peeked = &file->peeked;
    if (peeked->size - file->peeked_used < bytes) {
        peeked->size -= file->peeked_used;
        if (peeked->size > 0)
            memmove(peeked->data, peeked->data + file->peeked_used, peeked->size);
        file->peeked_used = 0;
        append_with(read_stream, file, bytes - peeked->size, peeked);
    }
    const size_t waiting = peeked->size - file->peeked_used;
    if (waiting == 0)
        return (struct trk_bytes){(const uint8_t *)"", 0};
    return (struct trk_bytes){peeked->data + file->peeked_used, bytes < waiting ? bytes : waiting};
}

bool trk_input_file_ended(struct trk_input_file *file)
{
    return trk_input_file_peek(file, 1).size == 0 && !file->failure;
}

const char *trk_input_file_shortfall(const struct trk_input_file *file)
{
    return file->failure ? file->failure : "the file ends too soon";
}

double trk_input_file_fraction(const struct trk_input_file *file)
{
    return file->stored_bytes > 0 ? (double)gzoffset(file->stream) / (double)file->stored_bytes : -1;
}
