/* The warm-up's frame: random charges, dense enough to be shared and suppressed, and one noisy pad. */
#include "reco/base/random.h"
#include "reco/tpc/detector/parameters.h"
#include "reco/tpc/simulation/raw_writer.h"

enum {
    FRAME_BINS = 220,
    ROW_STEP = 50,
    NOISY_PAD = 30,
};

static bool add_line(struct trk_buffer *digits, struct trk_random *random, struct trk_tpc_digit digit,
                     uint32_t pads)
{
    bool ok = true;
    for (digit.pad = 0; ok && digit.pad < pads; digit.pad++) {
        digit.charge_adc = (float)(3 + 12 * trk_random_exponential(random));
        if (trk_random_below(random, 5) == 0 || (digit.row == 0 && digit.pad == NOISY_PAD))
            ok = trk_buffer_append(digits, &digit, sizeof digit);
    }
    return ok;
}

bool trk_tpc_warm_up_event(const void *opaque, uint32_t seed, struct trk_buffer *body,
                           struct trk_error *error)
{
    const struct trk_tpc_parameters *parameters = opaque;
    const struct trk_tpc_geometry geometry = trk_tpc_geometry();
    const struct trk_tpc_frame frame = {.sector = seed % TRK_TPC_SECTORS};
    struct trk_random random = trk_random_start(seed, 0);
    struct trk_buffer digits = {0};
    bool ok = true;
    for (int32_t bin = 0; bin < FRAME_BINS; bin++)
        for (uint32_t row = 0; ok && row < TRK_TPC_ROWS; row += ROW_STEP) {
            struct trk_tpc_digit digit = {.time_bin = bin,
                                          .readout_unit = trk_tpc_unit_of(&geometry, frame.sector, row),
                                          .row = (uint8_t)row};
            ok = add_line(&digits, &random, digit, trk_tpc_row_pads(&geometry, row));
        }
    const uint32_t newest = parameters->has_channel_map ? TRK_TPC_PAGES_V4 : TRK_TPC_PAGES_V2;
    const enum trk_tpc_format format = (enum trk_tpc_format)(newest - seed % (newest + 1));
    ok = ok ? trk_tpc_write_frame(body, frame, trk_tpc_digits_in(&digits), format, &parameters->channel_map,
                                  error)
            : trk_fail(error, "no memory for the warm-up frame");
    trk_buffer_free(&digits);
    return ok;
}
