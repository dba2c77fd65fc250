/* The steps of `trackctl tune`. The result depends on the request alone: its effort is bounded by counts. */
#pragma once

#include "tools/tune/report.h"

struct trk_tune_request {
    const char *conditions_path, *data_path, *truth_folder;
    double min_pt_gev, max_tip_cm, fake_cost;
    uint32_t particles, format;
    uint64_t seed;
    bool weights_only;
};

struct trk_tune_result {
    struct trk_pixel_settings settings; /* the caller sets those to start from */
    struct trk_tune_figures figures;
    bool is_simulated; /* or else they are for the given events */
};

/* Names each step on standard error. */
bool trk_tune(const struct trk_tune_request *request, struct trk_tune_result *result,
              struct trk_error *error);
