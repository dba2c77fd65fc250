/* Adds up efficiencies, fake rates and residuals, one event at a time. docs/physics.md defines the figures.
 */
#pragma once

#include "tools/validation/match.h"

enum trk_residual {
    TRK_PULL_QOVERPT,
    TRK_PULL_PHI,
    TRK_PULL_COT_THETA,
    TRK_PULL_TIP,
    TRK_PULL_ZIP,
    TRK_PULLS,
    TRK_RESIDUAL_PT_RELATIVE = TRK_PULLS,
    TRK_RESIDUAL_TIP_UM,
    TRK_RESIDUAL_ZIP_UM,
    TRK_RESIDUALS
};

struct trk_scored_track {
    struct trk_perigee perigee;
    double errors[TRK_PULLS];
    size_t particle; /* from trk_match_track */
};

struct trk_truth_collision {
    double z_cm;
    uint32_t reconstructable; /* how many of its particles could be found */
    double max_eta;           /* that the detector covers; 0 if the truth does not say */
};

struct trk_scored_vertex {
    double z_cm, z_error_cm;
};

struct trk_ratio {
    uint64_t passed, total;
};

enum trk_rate {
    TRK_EFFICIENCY,
    TRK_FAKE_RATE,
    TRK_DUPLICATE_RATE,
    TRK_RATES
};

enum trk_score_axis {
    TRK_AXIS_PT,
    TRK_AXIS_ETA,
    TRK_AXES
};

#define TRK_SCORE_BINS 16

/* Start from {0}. Only the residuals grow with the number of events. */
struct trk_scores {
    uint64_t events;
    double max_eta; /* of the particles that count; 0 stands for 2.5 */
    /* The second index is 1 for the particles that cross three layers or more, and 0 for all. */
    struct trk_ratio efficiency[2], efficiency_low_pt[2], efficiency_high_pt[2], efficiency_displaced;
    struct trk_ratio fakes, fakes_all, duplicates, duplicates_all, vertex_efficiency, vertex_fakes;
    struct trk_ratio binned[TRK_RATES][TRK_AXES][TRK_SCORE_BINS];
    struct trk_buffer track_residuals, vertex_residuals_um, vertex_pulls;
    struct trk_buffer scratch;
};

double trk_score_bin_edge(const struct trk_scores *scores, enum trk_score_axis axis, int edge);

/* Each takes one event. False if memory ran out. */
bool trk_score_tracks(struct trk_scores *scores, const struct trk_truth_particle *particles,
                      size_t particle_count, const struct trk_scored_track *tracks, size_t track_count);
bool trk_score_vertices(struct trk_scores *scores, const struct trk_truth_collision *collisions,
                        size_t collision_count, const struct trk_scored_vertex *vertices,
                        size_t vertex_count);

struct trk_figure {
    const char *name;
    double value; /* NaN if there is nothing to measure it on */
    bool is_count;
};

#define TRK_FIGURES 28
void trk_scores_figures(struct trk_scores *scores, struct trk_figure figures[TRK_FIGURES]);

/* NaN for an empty total. */
double trk_ratio_value(struct trk_ratio ratio);
/* The 68% half-width of a residual in one bin of the true pT or eta; NaN if the bin has too few tracks. */
double trk_scores_binned_width(struct trk_scores *scores, enum trk_residual residual,
                               enum trk_score_axis axis, int bin);

void trk_scores_free(struct trk_scores *scores);
