/* Reads the truth and the results from their CSV files, and scores them event by event. */
#pragma once

#include "reco/base/error.h"
#include "tools/validation/scores.h"

bool trk_score_files(const char *truth_folder, const char *results_folder, struct trk_scores *scores,
                     struct trk_error *error);
