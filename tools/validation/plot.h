/* Draws the scores against pT and eta, as SVG. */
#pragma once

#include <stdio.h>

#include "tools/validation/scores.h"

void trk_plot_scores(FILE *file, struct trk_scores *scores);
