#include "reco/tpc/detector/parameters.h"

#include <math.h>
#include <stdlib.h>
#include <xxhash.h>

#define NOISY(field) offsetof(struct trk_tpc_noisy_pad_settings, field)
#define AT(field) offsetof(struct trk_tpc_settings, field)

static const struct trk_setting noisy_pad_table[] = {
    {.key = "window_bins",
     .type = TRK_SETTING_U32,
     .offset = NOISY(window_bins),
     .default_text = "4000",
     .max = TRK_TPC_MAX_BINS,
     .help = "Pads are judged on this many time bins at the start of each frame; 0 finds none noisy."},
    {.key = "busy_per_mille",
     .type = TRK_SETTING_U32,
     .offset = NOISY(busy_per_mille),
     .default_text = "500",
     .min = 1,
     .max = 1000,
     .help = "A pad is noisy if it has charge in this share of the window."},
    {.key = "run_bins",
     .type = TRK_SETTING_U32,
     .offset = NOISY(run_bins),
     .default_text = "200",
     .min = 1,
     .max = TRK_TPC_MAX_BINS,
     .help = "A pad is also noisy if it has charge in this many bins in succession."},
    {.key = "signal_adc",
     .type = TRK_SETTING_FLOAT,
     .offset = NOISY(signal_adc),
     .default_text = "700",
     .max = 1024,
     .help = "A pad that reaches this charge in the window is not noisy."},
    {0},
};

const struct trk_setting trk_tpc_setting_table[] = {
    {.key = "peak_adc",
     .type = TRK_SETTING_FLOAT,
     .offset = AT(peak_adc),
     .default_text = "3",
     .max = 1024,
     .help = "A peak has more charge than this."},
    {.key = "dip_adc",
     .type = TRK_SETTING_FLOAT,
     .offset = AT(dip_adc),
     .default_text = "10",
     .max = 1024,
     .help = "A peak survives beside a larger one if a cell between them is lower by more than this."},
    {.key = "dip_per_255",
     .type = TRK_SETTING_U32,
     .offset = AT(dip_per_255),
     .default_text = "76",
     .max = 255,
     .help = "That cell must also be lower by more than this many 255ths of the peak."},
    {.key = "q_tot_adc",
     .type = TRK_SETTING_U32,
     .offset = AT(q_tot_adc),
     .default_text = "5",
     .max = UINT16_MAX,
     .help = "A cluster has more total charge than this."},
    {.key = "single_pad_adc",
     .type = TRK_SETTING_FLOAT,
     .offset = AT(single_pad_adc),
     .default_text = "0",
     .max = 1024,
     .help = "The peak of a cluster one pad wide has more charge than this."},
    {.key = "single_bin_adc",
     .type = TRK_SETTING_FLOAT,
     .offset = AT(single_bin_adc),
     .default_text = "0",
     .max = 1024,
     .help = "The peak of a cluster one time bin long has more charge than this."},
    {.key = "noisy_pads",
     .type = TRK_SETTING_GROUP,
     .offset = AT(noisy_pads),
     .members = noisy_pad_table,
     .help = "Which pads may hold no peak."},
    {.key = "fragment_bins",
     .type = TRK_SETTING_U32,
     .offset = AT(fragment_bins),
     .default_text = "4000",
     .min = TRK_TPC_MIN_FRAGMENT_BINS,
     .max = TRK_TPC_MAX_FRAGMENT_BINS,
     .help = "Time bins in the charge map at once. The clusters do not depend on it."},
    {.key = "max_clusters",
     .type = TRK_SETTING_U32,
     .offset = AT(max_clusters),
     .default_text = "16777216",
     .min = 1,
     .max = TRK_TPC_MAX_CLUSTERS,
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
    struct trk_tpc_parameters *parameters = calloc(1, sizeof *parameters);
    if (!parameters) {
        trk_fail(error, "no memory for the pad gains");
        return NULL;
    }
    parameters->fragment_bins = values->fragment_bins;
    parameters->max_clusters = values->max_clusters;
    parameters->cuts = cuts_of(values);
    parameters->geometry = trk_tpc_geometry();
    if (!trk_tpc_gains_read(parameters, gains_path, error)) {
        free(parameters);
        return NULL;
    }
    *conditions_hash = XXH3_64bits(parameters->gains, sizeof parameters->gains);
    return parameters;
}
