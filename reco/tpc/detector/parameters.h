/* The TPC pipeline's settings and conditions, and the form in which both back ends read them. */
#pragma once

#include <linux/limits.h>

#include "reco/api/settings.h"
#include "reco/tpc/detector/channel_map.h"

enum {
    TRK_TPC_CHARGE_STEPS = 16, /* per ADC count */
    TRK_TPC_MAX_CHARGE = 16383,
    /* A cluster depends on cells up to this many bins away: 2 for its own cells, 2 more to share their
     * charge, 3 for noise suppression and 1 for peak finding. */
    TRK_TPC_REACH_BINS = 8,
    TRK_TPC_MIN_FRAGMENT_BINS = 32,
    TRK_TPC_MAX_FRAGMENT_BINS = 4096,
    TRK_TPC_MAX_CLUSTERS = 1 << 24,
};

struct trk_tpc_noisy_pad_settings {
    uint32_t window_bins;
    uint32_t busy_per_mille;
    uint32_t run_bins;
    float signal_adc;
};

struct trk_tpc_settings {
    char channel_map[PATH_MAX];
    uint32_t fragment_bins;
    uint32_t max_clusters;
    float peak_adc;
    float dip_adc;
    uint32_t dip_per_255;
    uint32_t q_tot_adc;
    float single_pad_adc;
    float single_bin_adc;
    struct trk_tpc_noisy_pad_settings noisy_pads;
};

extern const struct trk_setting trk_tpc_setting_table[];

/* Charges are in steps of 1/16 ADC. */
struct trk_tpc_cuts {
    uint32_t noisy_window_bins;
    uint32_t noisy_busy_bins;
    uint32_t noisy_run_bins;
    uint32_t signal_charge;
    int32_t peak_charge;
    int32_t dip_charge;
    int32_t dip_per_255;
    int32_t single_pad_charge;
    int32_t single_bin_charge;
    int32_t q_tot_adc;
};

/* Holds no pointer, so that it can be copied to the device. */
struct trk_tpc_parameters {
    uint32_t fragment_bins;
    uint32_t max_clusters;
    struct trk_tpc_cuts cuts;
    struct trk_tpc_geometry geometry;
    bool has_channel_map;
    struct trk_tpc_channel_map channel_map;
    float gains[TRK_TPC_SECTORS][TRK_TPC_PADS];
};

/* `gains_path` is a file of pad gains, or NULL for gains of 1. The caller frees the result. */
void *trk_tpc_parameters_create(const void *settings, const char *gains_path, uint64_t *conditions_hash,
                                struct trk_error *error);

/* Sets the gains of the pads that the file lists; the others get 1. The geometry must be set, and the gains
 * zero. */
bool trk_tpc_gains_read(struct trk_tpc_parameters *parameters, const char *path, struct trk_error *error);
