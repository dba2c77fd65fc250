/* Loads a detector's description, in any of its forms. docs/detectors.md gives the formats. */
#pragma once

#include "reco/pixel/detector/conditions.h"

/* `path` is a folder with a detector.yaml or with CMS's five files, or the YAML file itself. NULL gives the
 * built-in detector. Sets every byte of `conditions`. */
bool trk_conditions_load(struct trk_conditions *conditions, const char *path, struct trk_error *error);
