/* Draws the scores against pT and eta, as SVG. */
#ifndef TOOLS_VALIDATION_PLOT_H
#define TOOLS_VALIDATION_PLOT_H

#include <stdio.h>

#include "tools/validation/scores.h"

void trk_plot_scores(FILE *file, struct trk_scores *scores);

#endif
