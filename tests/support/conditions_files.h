/* Conditions as the five files of a folder, so that tests can have any conditions, good or broken. */
#pragma once

#include "reco/base/buffer.h"
#include "reco/pixel/detector/conditions.h"

enum conditions_file {
    GEOMETRY_FILE,
    BEAM_SPOT_FILE,
    FED_LIST_FILE,
    CABLING_FILE,
    GAIN_FILE,
    CONDITIONS_FILES
};

extern const char *const conditions_file_names[CONDITIONS_FILES];

/* Aborts if memory runs out. */
struct trk_buffer encode_conditions_file(const struct trk_conditions *conditions, enum conditions_file which);

/* The folder must exist. */
bool write_conditions_folder(const struct trk_conditions *conditions, const char *folder);
