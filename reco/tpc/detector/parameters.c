#include "reco/tpc/detector/parameters.h"

#include <math.h>
#include <stdlib.h>
#include <xxhash.h>

#include "reco/api/setting_rows.h"

#define OWNER struct trk_tpc_noisy_pad_settings
static const struct trk_setting noisy_pad_table[] = {
    {"window_bins", NUMBER(window_bins, "4000", 0, TRK_TPC_MAX_BINS),
     .help = "Pads are judged on this many time bins at the start of each frame; 0 finds none noisy."},
    {"busy_per_mille", NUMBER(busy_per_mille, "500", 1, 1000),
     .help = "A pad is noisy if it has charge in this share of the window."},
    {"run_bins", NUMBER(run_bins, "200", 1, TRK_TPC_MAX_BINS),
     .help = "A pad is also noisy if it has charge in this many bins in succession."},
    {"signal_adc", REAL(signal_adc, "700", 0, 1024),
     .help = "A pad that reaches this charge in the window is not noisy."},
    {0},
};
#undef OWNER

#define OWNER struct trk_tpc_settings
const struct trk_setting trk_tpc_setting_table[] = {
    {"channel_map", PATH(channel_map), .names_conditions = true,
     .help =
         "The wiring, which pages of versions 3 and 4 need: a CSV file, or the folder of O2's four tables."},
    {"peak_adc", REAL(peak_adc, "3", 0, 1024), .help = "A peak has more charge than this."},
    {"dip_adc", REAL(dip_adc, "10", 0, 1024),
     .help = "A peak survives beside a larger one if a cell between them is lower by more than this."},
    {"dip_per_255", NUMBER(dip_per_255, "76", 0, 255),
     .help = "That cell must also be lower by more than this many 255ths of the peak."},
    {"q_tot_adc", NUMBER(q_tot_adc, "5", 0, UINT16_MAX),
     .help = "A cluster has more total charge than this."},
    {"single_pad_adc", REAL(single_pad_adc, "0", 0, 1024),
     .help = "The peak of a cluster one pad wide has more charge than this."},
    {"single_bin_adc", REAL(single_bin_adc, "0", 0, 1024),
     .help = "The peak of a cluster one time bin long has more charge than this."},
    {"noisy_pads", GROUP(noisy_pads, noisy_pad_table), .help = "Which pads may hold no peak."},
    {"fragment_bins", NUMBER(fragment_bins, "4000", TRK_TPC_MIN_FRAGMENT_BINS, TRK_TPC_MAX_FRAGMENT_BINS),
     .help = "Time bins in the charge map at once. The clusters do not depend on it."},
    {"max_clusters", NUMBER(max_clusters, "16777216", 1, TRK_TPC_MAX_CLUSTERS),
     .help = "A frame with more clusters gets the status over_limit, and none of them."},
    {0},
};

/* Rounds down, which is exact for cuts of the form "more than". */
static int32_t steps_below(float adc)
{
    return (int32_t)(adc * TRK_TPC_CHARGE_STEPS);
}

static struct trk_tpc_cuts cuts_of(const struct trk_tpc_settings *settings)
{
    const struct trk_tpc_noisy_pad_settings *noisy = &settings->noisy_pads;
    uint32_t busy_bins = noisy->busy_per_mille * noisy->window_bins / 1000;
    return (struct trk_tpc_cuts){
        .noisy_window_bins = noisy->window_bins,
        .noisy_busy_bins = busy_bins > 0 ? busy_bins : 1,
        .noisy_run_bins = noisy->run_bins,
        .signal_charge = (uint32_t)ceilf(noisy->signal_adc * TRK_TPC_CHARGE_STEPS),
        .peak_charge = steps_below(settings->peak_adc),
        .dip_charge = steps_below(settings->dip_adc),
        .dip_per_255 = (int32_t)settings->dip_per_255,
        .single_pad_charge = steps_below(settings->single_pad_adc),
        .single_bin_charge = steps_below(settings->single_bin_adc),
        .q_tot_adc = (int32_t)settings->q_tot_adc,
    };
}

void *trk_tpc_parameters_create(const void *settings, const char *gains_path, uint64_t *conditions_hash,
                                struct trk_error *error)
{
    const struct trk_tpc_settings *values = settings;
    struct trk_tpc_parameters *parameters = trk_allocate(sizeof *parameters, "the pad gains", error);
    if (!parameters)
        return NULL;
    parameters->fragment_bins = values->fragment_bins;
    parameters->max_clusters = values->max_clusters;
    parameters->cuts = cuts_of(values);
    parameters->geometry = trk_tpc_geometry();
    parameters->has_channel_map = values->channel_map[0] != '\0';
    if (!trk_tpc_gains_read(parameters, gains_path, error) ||
        (parameters->has_channel_map &&
         !trk_tpc_channel_map_read(&parameters->channel_map, values->channel_map, error))) {
        free(parameters);
        return NULL;
    }
    *conditions_hash = XXH3_64bits(parameters->gains, sizeof parameters->gains);
    if (parameters->has_channel_map)
        *conditions_hash = XXH64(&parameters->channel_map, sizeof parameters->channel_map, *conditions_hash);
    return parameters;
}
