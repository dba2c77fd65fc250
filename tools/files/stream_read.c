#include "tools/files/stream_read.h"

#include <errno.h>
#include <string.h>

enum {
    CHUNK_BYTES = 1 << 16
};

enum trk_read trk_stream_read(FILE *stream, uint64_t bytes, struct trk_buffer *buffer,
                              struct trk_error *error)
{
    while (bytes > 0) {
        const size_t wanted = bytes < CHUNK_BYTES ? bytes : CHUNK_BYTES;
        void *end = trk_buffer_extend(buffer, wanted);
        if (!end) {
            trk_fail(error, "out of memory");
            return TRK_READ_FAILED;
        }
        const size_t got = fread(end, 1, wanted, stream);
        if (got < wanted) {
            buffer->size -= wanted - got;
            trk_fail(error, "%s", ferror(stream) ? strerror(errno) : "the file ends too soon");
            return ferror(stream) ? TRK_READ_FAILED : TRK_READ_END;
        }
        bytes -= wanted;
    }
    return TRK_READ_EVENT;
}
