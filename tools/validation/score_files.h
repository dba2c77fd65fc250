/* Reads the truth and the results from their CSV files, and scores them event by event. */
#ifndef TOOLS_VALIDATION_SCORE_FILES_H
#define TOOLS_VALIDATION_SCORE_FILES_H

#include "reco/base/error.h"
#include "tools/validation/scores.h"

bool trk_score_files(const char *truth_folder, const char *results_folder, struct trk_scores *scores,
                     struct trk_error *error);

#endif
