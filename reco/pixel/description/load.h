/* Loads a detector's description, in any of its forms. docs/detectors.md gives the formats. */
#pragma once

#include "reco/pixel/detector/conditions.h"

/* Packs the optional columns volume_id, layer_id and module_id of modules.csv. */
static inline uint32_t trk_trackml_id(uint8_t volume, uint8_t layer, uint16_t module)
{
    return (uint32_t)volume << 24 | (uint32_t)layer << 16 | module;
}

/* `path` is a folder with a detector.yaml or with CMS's five files, or the YAML file itself. NULL gives the
 * built-in detector. Sets every byte of `conditions`. */
bool trk_conditions_load(struct trk_conditions *conditions, const char *path, struct trk_error *error);
