/* The parts of `trackctl detector`. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "reco/pixel/detector/conditions.h"

/* `volumes` is a list such as "7,8,9", or "all". Sets every byte of `conditions`. */
bool trk_import_trackml(struct trk_conditions *conditions, const char *path, const char *volumes,
                        struct trk_error *error);

/* Writes detector.yaml and modules.csv. It refuses a folder that holds a description already. */
bool trk_export_detector(const struct trk_conditions *conditions, const char *folder,
                         struct trk_error *error);

/* The figures of the detector and its layers, its coverage, and warnings. NULL if memory ran out. For this
 * and the drawing, names must be UTF-8. */
json_t *trk_summarise_detector(const struct trk_conditions *conditions);
void trk_print_detector_summary(FILE *file, const json_t *summary);

void trk_draw_detector(FILE *file, const struct trk_conditions *conditions);
