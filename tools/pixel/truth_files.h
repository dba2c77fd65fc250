/* Writes the truth of events as the CSV files that `score` and `tune` read. */
#pragma once

#include "tools/files/output_file.h"
#include "tools/pixel/simulator.h"

/* Start from {0}. */
struct trk_truth_files {
    struct trk_output_file files[3];
};

bool trk_truth_files_open(struct trk_truth_files *truth_files, const char *folder, struct trk_error *error);
bool trk_truth_files_write(const struct trk_truth_files *truth_files, uint64_t event_number,
                           const struct trk_truth *truth, struct trk_error *error);
/* Call it also if opening failed. False if a write has failed. */
bool trk_truth_files_close(struct trk_truth_files *truth_files, struct trk_error *error);
