/* Event bodies through the whole TPC pipeline on the CPU. */
#include "reco/tpc/detector/parameters.h"
#include "reco/tpc/simulation/raw_writer.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct trk_engine_handle handle;
    if (!handle.engine) {
        struct trk_tpc_settings settings;
        trk_settings_defaults(trk_tpc_setting_table, &settings, sizeof settings);
        /* So that a digit costs little, wherever it lands, and few make a noisy pad. */
        settings.fragment_bins = TRK_TPC_MIN_FRAGMENT_BINS;
        settings.noisy_pads.window_bins = 8;
        struct trk_tpc_channel_map map;
        trk_tpc_simulated_channel_map(&map);
        FILE *file = tmpfile();
        assert(file);
        trk_tpc_channel_map_write(&map, file);
        (void)fflush(file);
        (void)snprintf(settings.channel_map, sizeof settings.channel_map, "/proc/self/fd/%d", fileno(file));
        handle = fuzz_open_engine("tpc", &settings);
        (void)fclose(file);
    }
    fuzz_run_event(&handle, "tpc", (struct trk_bytes){data, size - size % TRK_WIRE_ALIGNMENT});
    return 0;
}

void fuzz_seeds(fuzz_seed_sink *emit)
{
    static const struct trk_tpc_digit digits[] = {
        {0, 60, 0, 0, 0}, {0, 21, 0, 0, 1}, {0, 45, 0, 0, 2}, {1, 9, 0, 0, 1}, {2, 30, 0, 151, 137},
    };
    struct trk_tpc_channel_map map;
    trk_tpc_simulated_channel_map(&map);
    for (enum trk_tpc_format format = TRK_TPC_DIGITS; format <= TRK_TPC_PAGES_V4; format++) {
        struct trk_buffer body = {0};
        struct trk_error error;
        if (trk_tpc_write_frame(&body, (struct trk_tpc_frame){0},
                                (struct trk_tpc_digits){digits, TRK_COUNT_OF(digits)}, format, &map, &error))
            emit(trk_buffer_bytes(&body));
        trk_buffer_free(&body);
    }
}
