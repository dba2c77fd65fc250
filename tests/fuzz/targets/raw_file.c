/* Files of raw events: recordings, and each pipeline's bare file. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/fuzz/fuzz.h"
#include "tools/pipelines/raw_file.h"
#include "trackd/recording.h"

static void read_all(const char *path, const char *pipeline_name)
{
    struct trk_error error = {""};
    struct trk_raw_file *raw = trk_raw_open(path, pipeline_name, &error);
    enum trk_read status = TRK_READ_FAILED;
    struct trk_event event;
    while (raw && (status = trk_raw_next(raw, &event, &error)) == TRK_READ_EVENT) {
        struct trk_section section;
        while (trk_next_section(&event.body, &section) == TRK_DECODE_OK) {
        }
        assert(event.body.size == 0); /* whole sections */
    }
    assert(status == TRK_READ_END || error.text[0]);
    trk_raw_close(raw);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char path[64];
    const int file = memfd_create("raw", MFD_CLOEXEC);
    if (file < 0 || write(file, data, size) != (ssize_t)size)
        abort();
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    for (const struct trk_pipeline *const *pipeline = trk_pipelines; *pipeline; pipeline++)
        read_all(path, (*pipeline)->name);
    close(file);

    struct trk_bytes rest = {data, size};
    struct trk_recording_header header;
    struct trk_bytes message;
    if (trk_recording_open(&rest, &header) == TRK_RECORDING_OK)
        while (trk_recording_next(&rest, &message) == TRK_RECORDING_OK)
            assert(message.data + message.size == rest.data);
    return 0;
}

void fuzz_seeds(fuzz_seed_sink *emit)
{
    static const uint32_t raw_bin[] = {2, 1200, 16, 0,    0x50000001, 0, 0xA0000002, 1201,
                                       0, 0,    1,  1296, 8,          1, 2};
    emit((struct trk_bytes){(const uint8_t *)raw_bin, sizeof raw_bin});
    static const uint8_t tpc_pages[] = {
        7, 64, 22, 0, 0, 3, [8] = 96, 0, 80, [33] = 8, [96] = 6, 64, 15, 5, [106] = 64, [116] = 9, [159] = 0};
    emit((struct trk_bytes){tpc_pages, sizeof tpc_pages});

    struct trk_buffer body = fuzz_pixel_event(1);
    struct trk_buffer recording = {0};
    const struct trk_recording_header front = trk_recording_header(1);
    trk_buffer_append(&recording, &front, sizeof front);
    for (uint16_t i = 0; i < 6; i++) {
        const struct trk_header header = {
            .type = TRK_TYPE_RAW, .pipeline = TRK_PIPELINE_PIXEL, .source_id = i % 2};
        const struct trk_event event = {{.number = i / 4, .part = i / 2 % 2, .part_count = 2},
                                        trk_buffer_bytes(&body)};
        fuzz_append_message(&recording, &header, &event);
    }
    emit(trk_buffer_bytes(&recording));
    trk_buffer_free(&recording);
    trk_buffer_free(&body);
}
