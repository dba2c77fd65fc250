#include "tools/validation/scores.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "reco/base/portable.h"

#define LOW_PT_GEV 0.5
#define MIN_PT_GEV 0.9
#define HIGH_PT_GEV 10.0
#define DEFAULT_MAX_ETA 2.5
#define MIN_DISPLACED_TIP_CM 0.02
#define MAX_DISPLACED_TIP_CM 0.15
#define VERTEX_WINDOW_CM 0.03
#define UM_PER_CM 1e4
#define ONE_SIGMA_TAIL 0.15865

enum {
    MIN_LAYERS = 3,
    MIN_DISPLACED_LAYERS = 4,
    MIN_COLLISION_PARTICLES = 2,
    MIN_TRACKS_IN_BIN = 10,
    NO_BIN = -1
};

static const double bin_edges[TRK_AXES][TRK_SCORE_BINS + 1] = {
    [TRK_AXIS_PT] = {0.3, 0.4, 0.5, 0.6, 0.7, 0.9, 1.2, 1.6, 2.2, 3, 4.5, 7, 12, 20, 40, 80, 160},
    [TRK_AXIS_ETA] = {-2.5, -2.2, -1.9, -1.6, -1.3, -1, -0.7, -0.35, 0, 0.35, 0.7, 1, 1.3, 1.6, 1.9, 2.2,
                      2.5},
};

struct track_residuals {
    double values[TRK_RESIDUALS];
    int bins[TRK_AXES];
};

static void count(struct trk_ratio *ratio, bool passed)
{
    ratio->passed += passed;
    ratio->total++;
}

static double max_eta(const struct trk_scores *scores)
{
    return scores->max_eta > 0 ? scores->max_eta : DEFAULT_MAX_ETA;
}

double trk_score_bin_edge(const struct trk_scores *scores, enum trk_score_axis axis, int edge)
{
    return bin_edges[axis][edge] * (axis == TRK_AXIS_ETA ? max_eta(scores) / DEFAULT_MAX_ETA : 1);
}

static int bin_of(const struct trk_scores *scores, enum trk_score_axis axis,
                  const struct trk_perigee *perigee)
{
    const double value = axis == TRK_AXIS_PT ? perigee->pt_gev : perigee->eta;
    for (int bin = 0; bin < TRK_SCORE_BINS; bin++)
        if (value >= trk_score_bin_edge(scores, axis, bin) &&
            value < trk_score_bin_edge(scores, axis, bin + 1))
            return bin;
    return NO_BIN;
}

static void count_in_bin(struct trk_scores *scores, enum trk_rate rate, enum trk_score_axis axis,
                         const struct trk_perigee *perigee, bool passed)
{
    const int bin = bin_of(scores, axis, perigee);
    if (bin != NO_BIN)
        count(&scores->binned[rate][axis][bin], passed);
}

static bool is_central_primary(const struct trk_scores *scores, const struct trk_truth_particle *particle)
{
    return particle->primary && fabs(particle->perigee.eta) < max_eta(scores);
}

static void count_particle(struct trk_scores *scores, const struct trk_truth_particle *particle, bool found)
{
    const struct trk_perigee *truth = &particle->perigee;
    if (!particle->primary && particle->layer_count >= MIN_DISPLACED_LAYERS && truth->pt_gev > MIN_PT_GEV &&
        fabs(truth->eta) < max_eta(scores) && fabs(truth->tip_cm) > MIN_DISPLACED_TIP_CM &&
        fabs(truth->tip_cm) < MAX_DISPLACED_TIP_CM)
        count(&scores->efficiency_displaced, found);
    if (!is_central_primary(scores, particle))
        return;
    for (int i = 0; i <= (particle->layer_count >= MIN_LAYERS); i++) {
        if (truth->pt_gev > HIGH_PT_GEV)
            count(&scores->efficiency_high_pt[i], found);
        if (truth->pt_gev > MIN_PT_GEV)
            count(&scores->efficiency[i], found);
        else if (truth->pt_gev > LOW_PT_GEV)
            count(&scores->efficiency_low_pt[i], found);
    }
    count_in_bin(scores, TRK_EFFICIENCY, TRK_AXIS_PT, truth, found);
    if (truth->pt_gev > MIN_PT_GEV)
        count_in_bin(scores, TRK_EFFICIENCY, TRK_AXIS_ETA, truth, found);
}

static bool add_residuals(struct trk_scores *scores, const struct trk_scored_track *track,
                          const struct trk_perigee *truth)
{
    const struct trk_perigee *fit = &track->perigee;
    struct track_residuals residuals = {
        {
            [TRK_PULL_QOVERPT] = fit->charge / fit->pt_gev - truth->charge / truth->pt_gev,
            [TRK_PULL_PHI] = remainder(fit->phi_rad - truth->phi_rad, 2 * M_PI),
            [TRK_PULL_COT_THETA] = sinh(fit->eta) - sinh(truth->eta),
            [TRK_PULL_TIP] = fit->tip_cm - truth->tip_cm,
            [TRK_PULL_ZIP] = fit->zip_cm - truth->zip_cm,
            [TRK_RESIDUAL_PT_RELATIVE] = fit->pt_gev / truth->pt_gev - 1,
            [TRK_RESIDUAL_TIP_UM] = UM_PER_CM * (fit->tip_cm - truth->tip_cm),
            [TRK_RESIDUAL_ZIP_UM] = UM_PER_CM * (fit->zip_cm - truth->zip_cm),
        },
        {bin_of(scores, TRK_AXIS_PT, truth), bin_of(scores, TRK_AXIS_ETA, truth)}};
    for (int i = 0; i < TRK_PULLS; i++)
        residuals.values[i] /= track->errors[i];
    return trk_buffer_append(&scores->track_residuals, &residuals, sizeof residuals);
}

/* Which tracks have matched a particle so far. */
struct matches {
    bool any, above_min_pt;
};

static void count_track(struct trk_scores *scores, const struct trk_perigee *fit, struct matches *earlier)
{
    const bool fake = !earlier;
    count(&scores->fakes_all, fake);
    count(&scores->duplicates_all, !fake && earlier->any);
    count_in_bin(scores, TRK_FAKE_RATE, TRK_AXIS_PT, fit, fake);
    count_in_bin(scores, TRK_DUPLICATE_RATE, TRK_AXIS_PT, fit, !fake && earlier->any);
    if (fit->pt_gev > MIN_PT_GEV) {
        count(&scores->fakes, fake);
        count(&scores->duplicates, !fake && earlier->above_min_pt);
        count_in_bin(scores, TRK_FAKE_RATE, TRK_AXIS_ETA, fit, fake);
        count_in_bin(scores, TRK_DUPLICATE_RATE, TRK_AXIS_ETA, fit, !fake && earlier->above_min_pt);
    }
    if (!fake)
        *earlier = (struct matches){true, earlier->above_min_pt || fit->pt_gev > MIN_PT_GEV};
}

/* Also keeps the scratch buffer large enough for one residual of every track, so that widths cannot fail. */
static void *zeroed_scratch(struct trk_scores *scores, size_t bytes, size_t more_tracks)
{
    const size_t tracks = scores->track_residuals.size / sizeof(struct track_residuals) + more_tracks;
    scores->scratch.size = 0;
    void *scratch = trk_buffer_extend(&scores->scratch, bytes + tracks * sizeof(double));
    return scratch ? memset(scratch, 0, bytes) : NULL;
}

bool trk_score_tracks(struct trk_scores *scores, const struct trk_truth_particle *particles,
                      size_t particle_count, const struct trk_scored_track *tracks, size_t track_count)
{
    struct matches *matches = zeroed_scratch(scores, particle_count * sizeof *matches, track_count);
    if (!matches)
        return false;
    for (size_t i = 0; i < track_count; i++) {
        const size_t p = tracks[i].particle;
        count_track(scores, &tracks[i].perigee, p == TRK_NO_MATCH ? NULL : &matches[p]);
        if (p != TRK_NO_MATCH && is_central_primary(scores, &particles[p]) &&
            particles[p].perigee.pt_gev > MIN_PT_GEV &&
            !add_residuals(scores, &tracks[i], &particles[p].perigee))
            return false;
    }
    for (size_t p = 0; p < particle_count; p++)
        count_particle(scores, &particles[p], matches[p].any);
    return true;
}

struct vertex_pair {
    double dz_cm;
    size_t vertex, collision;
};

static int nearest_first(const void *a, const void *b)
{
    const struct vertex_pair *left = a, *right = b;
    if (fabs(left->dz_cm) != fabs(right->dz_cm))
        return fabs(left->dz_cm) > fabs(right->dz_cm) ? 1 : -1;
    if (left->vertex != right->vertex)
        return left->vertex > right->vertex ? 1 : -1;
    return (left->collision > right->collision) - (left->collision < right->collision);
}

/* Pairs vertices with collisions one to one, the nearest first. */
bool trk_score_vertices(struct trk_scores *scores, const struct trk_truth_collision *collisions,
                        size_t collision_count, const struct trk_scored_vertex *vertices, size_t vertex_count)
{
    bool *real = zeroed_scratch(scores, (vertex_count + collision_count) * sizeof *real, 0);
    if (!real)
        return false;
    bool *found = real + vertex_count, ok = true;
    struct trk_buffer near = {0};
    for (size_t v = 0; v < vertex_count; v++)
        for (size_t c = 0; ok && c < collision_count; c++) {
            const struct vertex_pair pair = {vertices[v].z_cm - collisions[c].z_cm, v, c};
            if (fabs(pair.dz_cm) < VERTEX_WINDOW_CM)
                ok = trk_buffer_append(&near, &pair, sizeof pair);
        }
    struct vertex_pair *pairs = (struct vertex_pair *)near.data;
    const size_t pair_count = near.size / sizeof *pairs;
    if (pair_count > 0)
        qsort(pairs, pair_count, sizeof *pairs, nearest_first);
    for (size_t i = 0; ok && i < pair_count; i++) {
        const struct vertex_pair pair = pairs[i];
        if (real[pair.vertex] || found[pair.collision])
            continue;
        real[pair.vertex] = found[pair.collision] = true;
        const double dz_um = UM_PER_CM * pair.dz_cm, pull = pair.dz_cm / vertices[pair.vertex].z_error_cm;
        ok = trk_buffer_append(&scores->vertex_residuals_um, &dz_um, sizeof dz_um) &&
             trk_buffer_append(&scores->vertex_pulls, &pull, sizeof pull);
    }
    trk_buffer_free(&near);
    scores->events += collision_count > 0;
    for (size_t v = 0; v < vertex_count; v++)
        count(&scores->vertex_fakes, !real[v]);
    for (size_t c = 0; c < collision_count; c++)
        if (collisions[c].reconstructable >= MIN_COLLISION_PARTICLES)
            count(&scores->vertex_efficiency, found[c]);
    return ok;
}

double trk_ratio_value(struct trk_ratio ratio)
{
    return ratio.total > 0 ? (double)ratio.passed / (double)ratio.total : NAN;
}

static int ascending(const void *a, const void *b)
{
    const double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

static double quantile(const double *sorted, size_t size, double fraction)
{
    const double position = fraction * (double)(size - 1);
    const size_t below = (size_t)position, above = (size_t)ceil(position);
    return sorted[below] + (position - (double)below) * (sorted[above] - sorted[below]);
}

/* Half the distance between the quantiles at one sigma. Values that are not finite count as the largest, so
 * the result is NaN if there are many. Sorts the values. */
static double half_width(struct trk_buffer *buffer)
{
    double *values = (double *)buffer->data;
    const size_t size = buffer->size / sizeof *values;
    if (size == 0)
        return NAN;
    for (size_t i = 0; i < size; i++)
        values[i] = isfinite(values[i]) ? values[i] : INFINITY;
    qsort(values, size, sizeof *values, ascending);
    const double width = quantile(values, size, 1 - ONE_SIGMA_TAIL) - quantile(values, size, ONE_SIGMA_TAIL);
    return isfinite(width) ? width / 2 : NAN;
}

/* Copies one residual to the scratch buffer, from all tracks if `bin` is NO_BIN. */
static struct trk_buffer *gather(struct trk_scores *scores, enum trk_residual residual,
                                 enum trk_score_axis axis, int bin)
{
    const struct track_residuals *tracks = (const struct track_residuals *)scores->track_residuals.data;
    scores->scratch.size = 0;
    for (size_t i = 0; i < scores->track_residuals.size / sizeof *tracks; i++)
        if (bin == NO_BIN || tracks[i].bins[axis] == bin)
            trk_buffer_append(&scores->scratch, &tracks[i].values[residual], sizeof(double));
    return &scores->scratch;
}

double trk_scores_binned_width(struct trk_scores *scores, enum trk_residual residual,
                               enum trk_score_axis axis, int bin)
{
    struct trk_buffer *values = gather(scores, residual, axis, bin);
    return values->size >= MIN_TRACKS_IN_BIN * sizeof(double) ? half_width(values) : NAN;
}

static double width(struct trk_scores *scores, enum trk_residual residual)
{
    return half_width(gather(scores, residual, TRK_AXIS_PT, NO_BIN));
}

void trk_scores_figures(struct trk_scores *scores, struct trk_figure figures[TRK_FIGURES])
{
    const struct trk_figure all[] = {
        {"particles", (double)scores->efficiency[0].total, true},
        {"tracks", (double)scores->fakes_all.total, true},
        {"efficiency", .value = trk_ratio_value(scores->efficiency[0])},
        {"efficiency_3_layers", .value = trk_ratio_value(scores->efficiency[1])},
        {"efficiency_low_pt", .value = trk_ratio_value(scores->efficiency_low_pt[0])},
        {"efficiency_low_pt_3_layers", .value = trk_ratio_value(scores->efficiency_low_pt[1])},
        {"efficiency_high_pt", .value = trk_ratio_value(scores->efficiency_high_pt[0])},
        {"efficiency_high_pt_3_layers", .value = trk_ratio_value(scores->efficiency_high_pt[1])},
        {"efficiency_displaced", .value = trk_ratio_value(scores->efficiency_displaced)},
        {"fake_rate", .value = trk_ratio_value(scores->fakes)},
        {"duplicate_rate", .value = trk_ratio_value(scores->duplicates)},
        {"fake_rate_all", .value = trk_ratio_value(scores->fakes_all)},
        {"duplicate_rate_all", .value = trk_ratio_value(scores->duplicates_all)},
        {"resolution_pt_relative", .value = width(scores, TRK_RESIDUAL_PT_RELATIVE)},
        {"resolution_tip_um", .value = width(scores, TRK_RESIDUAL_TIP_UM)},
        {"resolution_zip_um", .value = width(scores, TRK_RESIDUAL_ZIP_UM)},
        {"pull_qoverpt", .value = width(scores, TRK_PULL_QOVERPT)},
        {"pull_phi", .value = width(scores, TRK_PULL_PHI)},
        {"pull_cot_theta", .value = width(scores, TRK_PULL_COT_THETA)},
        {"pull_tip", .value = width(scores, TRK_PULL_TIP)},
        {"pull_zip", .value = width(scores, TRK_PULL_ZIP)},
        {"events", (double)scores->events, true},
        {"collisions", (double)scores->vertex_efficiency.total, true},
        {"vertices", (double)scores->vertex_fakes.total, true},
        {"vertex_efficiency", .value = trk_ratio_value(scores->vertex_efficiency)},
        {"vertex_fake_rate", .value = trk_ratio_value(scores->vertex_fakes)},
        {"vertex_resolution_z_um", .value = half_width(&scores->vertex_residuals_um)},
        {"vertex_pull_z", .value = half_width(&scores->vertex_pulls)},
    };
    _Static_assert(TRK_COUNT_OF(all) == TRK_FIGURES, "TRK_FIGURES is the length of this list");
    memcpy(figures, all, sizeof all);
}

void trk_scores_free(struct trk_scores *scores)
{
    trk_buffer_free(&scores->track_residuals);
    trk_buffer_free(&scores->vertex_residuals_um);
    trk_buffer_free(&scores->vertex_pulls);
    trk_buffer_free(&scores->scratch);
}
