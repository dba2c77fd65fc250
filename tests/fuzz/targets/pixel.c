/* Event bodies through the unpacker and the whole CPU pipeline, with and without the CRC check. */
#include "reco/pixel/detector/settings.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct trk_engine_handle workshops[2];
    for (int check_crc = 0; !workshops[1].engine; check_crc++) {
        struct trk_pixel_settings settings;
        trk_settings_defaults(trk_pixel_setting_table, &settings, sizeof settings);
        settings.unpacking.check_crc = check_crc;
        settings.min_quality = 0;
        workshops[check_crc] = fuzz_open_engine("pixel", &settings);
    }
    /* Bodies are whole words, which leaves the odd bytes free to choose the setup. */
    fuzz_run_event(&workshops[size % 8 == 1], "pixel", (struct trk_bytes){data, size - size % 8});
    return 0;
}

void fuzz_seeds(fuzz_seed_sink *emit)
{
    for (uint32_t tracks = 1; tracks <= 64; tracks *= 4) {
        struct trk_buffer body = fuzz_pixel_event(tracks);
        emit(trk_buffer_bytes(&body));
        trk_buffer_append(&body, "", 1);
        emit(trk_buffer_bytes(&body));
        trk_buffer_free(&body);
    }
}
