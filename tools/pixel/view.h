/* The panels in which a detector and its events are drawn as SVG. Lengths are relative to the beam spot. */
#pragma once

#include <stdio.h>

#include "reco/pixel/simulation/propagator.h"

#define TRK_SVG_GREY "#9aa3ad"

struct trk_view {
    bool along_beam;              /* z across and r upwards; otherwise x and y */
    int left, top, width, height; /* in the picture */
    double low_cm[2], high_cm[2];
};

/* Both hold the whole detector. The first is a square. */
struct trk_view trk_view_across_beam(const struct trk_conditions *conditions, int left, int top, int size);
struct trk_view trk_view_along_beam(const struct trk_conditions *conditions, int left, int top, int width,
                                    int height);

/* The picture's coordinates of a point, of which a view shows two. */
double trk_view_x(const struct trk_view *view, const double at_cm[3]);
double trk_view_y(const struct trk_view *view, const double at_cm[3]);
/* Writes a command of a path, such as 'M', and the point. */
void trk_view_put_point(FILE *file, const struct trk_view *view, char command, const double at_cm[3]);
/* One path for the layer's modules. Across the beam, disks are left out. */
void trk_view_draw_layer(FILE *file, const struct trk_view *view, const struct trk_conditions *conditions,
                         uint32_t layer, const char *colour);
void trk_view_draw_axes(FILE *file, const struct trk_view *view);

void trk_svg_begin(FILE *file, int width, int height);
