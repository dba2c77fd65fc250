/* Finds primary vertices with one block, as a mixture model in z fitted by expectation maximisation.
 *
 * Every peak in the track density seeds a proto-vertex. In each pass a track is shared among the
 * proto-vertices around it, and each moves to the weighted mean of its tracks. Two neighbours merge when one
 * explains their tracks almost as well. The sums are in fixed point, so their order does not matter. */
#pragma once

#include "reco/pixel/selection/ambiguity.h"
#include "reco/pixel/selection/sort.h"

enum {
    TRK_VERTEX_PASSES = 7,
    TRK_VERTICES_PER_TRACK = 4, /* two on each side */
};

#define TRK_FIXED_ONE 4096.0F

TRK_BLOCK_INLINE void trk_fixed_add(uint64_t *sum, float value)
{
    trk_add_in_halves(sum, (uint64_t)(int64_t)(trk_clamp(value, -1e9F, 1e9F) * TRK_FIXED_ONE));
}

TRK_INLINE float trk_fixed_value(uint64_t sum)
{
    return (float)(int64_t)sum * (1 / TRK_FIXED_ONE);
}

/* Student's t with 15 degrees of freedom, unnormalised: like a Gaussian, with the tails of scattering. */
TRK_INLINE float trk_tail_factor(float chi2)
{
    return 1 / (1 + chi2 * (1.0F / 15));
}

TRK_INLINE float trk_student_t(float chi2)
{
    return trk_square(trk_square(trk_square(trk_tail_factor(chi2))));
}

TRK_INLINE bool trk_is_vertex_track(const struct trk_event_view *view, uint32_t c)
{
    const struct trk_vertex_settings *settings = &view->params->settings.vertices;
    const struct trk_track *track = &view->candidates[c];
    return view->claims[c].state == TRK_CLAIM_ACCEPTED &&
           fabsf(track->q_over_pt_per_gev) * settings->min_pt_gev <= 1 &&
           trk_square(track->tip_cm) <= trk_square(settings->max_tip_sigmas) * track->circle_covariance[3];
}

/* Fills vertex_tracks in order of z, and returns their number. */
TRK_BLOCK_INLINE uint32_t trk_collect_vertex_tracks(const struct trk_event_view *view)
{
    const float error_floor_cm = 0.002F; /* so that no one track pins a vertex */

    TRK_BLOCK_FOR (c, view->state->counts.candidates)
        if (trk_is_vertex_track(view, c))
            trk_sort_add(view, c, view->candidates[c].zip_cm, view->claims[c].tie_break, -12, 12);
    const uint32_t count = trk_sort_finish(view);
    TRK_BLOCK_FOR (i, count) {
        const struct trk_track *track = &view->candidates[view->order[i]];
        /* Lowers pT by one sigma, so that one badly measured stiff track cannot make its vertex the first. */
        const float inverse_pt = fabsf(track->q_over_pt_per_gev) + sqrtf(track->circle_covariance[5]);
        const struct trk_vertex_track vertex_track = {
            track->zip_cm, 1 / sqrtf(track->line_covariance[2] + trk_square(error_floor_cm)),
            1 / trk_square(inverse_pt), 0};
        view->vertex_tracks[i] = vertex_track;
    }
    trk_block_sync();
    return count;
}

/* Each track adds a bump narrower than its error, so that close vertices give separate peaks. */
TRK_INLINE float trk_track_density(const struct trk_event_view *view, uint32_t count, uint32_t i)
{
    const float reach_cm = 0.03F;
    const struct trk_vertex_track *tracks = view->vertex_tracks;
    float density = 0;
    for (int step = -1; step <= 1; step += 2)
        for (uint32_t j = i + (step > 0); j < count && fabsf(tracks[j].z_cm - tracks[i].z_cm) < reach_cm;
             j += (uint32_t)step) {
            const float sigmas = (tracks[j].z_cm - tracks[i].z_cm) * tracks[j].per_error_cm;
            density +=
                tracks[j].per_error_cm * trk_square(trk_square(trk_max(0, 1 - 0.8F * sigmas * sigmas)));
        }
    return density;
}

TRK_INLINE bool trk_is_density_peak(const struct trk_event_view *view, uint32_t count, uint32_t i)
{
    const struct trk_vertex_track *tracks = view->vertex_tracks, track = tracks[i];
    const float reach_cm = 0.6F / track.per_error_cm;
    if (track.per_error_cm * 2 * view->params->settings.vertices.max_error_cm < 1)
        return false;
    for (uint32_t j = i - 1; j < count && track.z_cm - tracks[j].z_cm < reach_cm; j--)
        if (tracks[j].density >= track.density)
            return false;
    for (uint32_t j = i + 1; j < count && tracks[j].z_cm - track.z_cm < reach_cm; j++)
        if (tracks[j].density > track.density)
            return false;
    return true;
}

/* Appends the kept proto-vertices in thread order. Synchronises before it writes. */
TRK_BLOCK_INLINE void trk_keep_proto(const struct trk_event_view *view, bool keep,
                                     struct trk_proto_vertex proto, uint32_t *count)
{
    const uint32_t place = trk_block_compact(keep, count);
    if (keep)
        view->protos[place] = proto;
}

/* The block must synchronise before it reads the proto-vertices, here and after an update. */
TRK_BLOCK_INLINE uint32_t trk_seed_protos(const struct trk_event_view *view, uint32_t track_count)
{
    TRK_BLOCK_FOR (i, track_count)
        view->vertex_tracks[i].density = trk_track_density(view, track_count, i);
    trk_block_sync();
    uint32_t count = 0;
    for (uint32_t first = 0; first < track_count; first += trk_block_size()) {
        const uint32_t i = first + trk_thread_index();
        const bool is_seed = i < track_count && trk_is_density_peak(view, track_count, i);
        const struct trk_proto_vertex seed = {is_seed ? view->vertex_tracks[i].z_cm : 0, 1, 1};
        trk_keep_proto(view, is_seed, seed, &count);
    }
    return count;
}

TRK_INLINE struct trk_proto_vertex trk_merged(struct trk_proto_vertex a, struct trk_proto_vertex b)
{
    const float precision = a.precision_per_cm2 + b.precision_per_cm2;
    const struct trk_proto_vertex merged = {a.z_cm + (b.z_cm - a.z_cm) * (b.precision_per_cm2 / precision),
                                            a.tracks + b.tracks, precision};
    return merged;
}

TRK_INLINE float trk_track_chi2(struct trk_vertex_track track, float z_cm)
{
    return trk_square((track.z_cm - z_cm) * track.per_error_cm);
}

TRK_INLINE float trk_proto_likelihood(struct trk_vertex_track track, struct trk_proto_vertex proto)
{
    return proto.tracks * track.per_error_cm * trk_student_t(trk_track_chi2(track, proto.z_cm));
}

TRK_INLINE uint32_t trk_protos_below(const struct trk_proto_vertex *protos, uint32_t count, float z_cm)
{
    uint32_t low = 0;
    while (low < count) {
        const uint32_t middle = (low + count) / 2;
        const bool below = protos[middle].z_cm < z_cm;
        low = below ? middle + 1 : low;
        count = below ? count : middle;
    }
    return low;
}

/* The log-likelihood that a track loses if its likelihood falls by this share. */
TRK_INLINE float trk_loss(float share)
{
    return -trk_rough_log(trk_max(1 - share, 1e-6F));
}

/* Adds a track to the sums of the proto-vertices around it. `loss` is the log-likelihood lost by merging one
 * with the next or, in the last pass, by removing it. */
TRK_BLOCK_INLINE void trk_share_track(const struct trk_event_view *view, uint32_t count,
                                      struct trk_vertex_track track, bool last)
{
    const float stray_tracks_per_cm = 0.15F, least_share = 0.002F;
    const uint32_t first = trk_protos_below(view->protos, count, track.z_cm) - TRK_VERTICES_PER_TRACK / 2;
    float likelihoods[TRK_VERTICES_PER_TRACK + 1] = {0}, total = stray_tracks_per_cm;
    TRK_UNROLL
    for (uint32_t k = 0; k < TRK_VERTICES_PER_TRACK; k++)
        if (first + k < count) {
            likelihoods[k] = trk_proto_likelihood(track, view->protos[first + k]);
            total += likelihoods[k];
        }
    const float per_total = 1 / total;
    TRK_UNROLL
    for (uint32_t k = 0; k < TRK_VERTICES_PER_TRACK; k++) {
        const uint32_t v = first + k;
        const float share = likelihoods[k] * per_total, pair_share = share + likelihoods[k + 1] * per_total;
        if (v >= count || pair_share < least_share)
            continue;
        const struct trk_proto_vertex proto = view->protos[v];
        struct trk_proto_sums *sums = &view->proto_sums[v];
        if (!last && v + 1 < count && k + 1 < TRK_VERTICES_PER_TRACK) {
            const float merged = trk_proto_likelihood(track, trk_merged(proto, view->protos[v + 1]));
            trk_fixed_add(&sums->loss, trk_loss(pair_share - merged * per_total));
        }
        if (share < least_share)
            continue;
        const float chi2 = trk_track_chi2(track, proto.z_cm);
        const float precision = share * trk_square(track.per_error_cm) * trk_tail_factor(chi2);
        trk_fixed_add(&sums->tracks, share);
        trk_fixed_add(&sums->precision, precision);
        trk_fixed_add(&sums->pull, precision * (track.z_cm - proto.z_cm));
        if (last)
            trk_fixed_add(&sums->loss, trk_loss(share));
        if (last && share > 0.5F) {
            trk_fixed_add(&sums->chi2, chi2);
            trk_fixed_add(&sums->pt2, track.pt2_gev2);
            trk_fetch_add(&sums->own_tracks, 1);
        }
    }
}

TRK_INLINE struct trk_proto_vertex trk_refitted(const struct trk_event_view *view, uint32_t v)
{
    const struct trk_proto_sums *sums = &view->proto_sums[v];
    const float precision = trk_max(trk_fixed_value(sums->precision), 1);
    const struct trk_proto_vertex proto = {view->protos[v].z_cm + trk_fixed_value(sums->pull) / precision,
                                           trk_fixed_value(sums->tracks), precision};
    return proto;
}

/* Whether v merges with v + 1: if that costs little, and less than it would for either with its other
 * neighbour. */
TRK_INLINE bool trk_merges_with_next(const struct trk_event_view *view, uint32_t count, uint32_t v)
{
    const struct trk_proto_sums *sums = view->proto_sums;
    if (v >= count - 1)
        return false;
    const int64_t loss = (int64_t)sums[v].loss;
    return trk_fixed_value(sums[v].loss) < view->params->settings.vertices.min_separation &&
           (v == 0 || loss < (int64_t)sums[v - 1].loss) &&
           (v + 2 == count || loss <= (int64_t)sums[v + 1].loss);
}

TRK_BLOCK_INLINE uint32_t trk_update_protos(const struct trk_event_view *view, uint32_t count, bool may_merge)
{
    TRK_BLOCK_FOR (v, count) {
        struct trk_proto_vertex proto = trk_refitted(view, v);
        if (may_merge && trk_merges_with_next(view, count, v))
            proto = trk_merged(proto, trk_refitted(view, v + 1));
        if (may_merge && trk_merges_with_next(view, count, v - 1))
            proto.tracks = 0;
        view->next_protos[v] = proto;
    }
    uint32_t kept = 0;
    for (uint32_t first = 0; first < count; first += trk_block_size()) {
        const struct trk_proto_vertex none = {0, 0, 0};
        const uint32_t v = first + trk_thread_index();
        const struct trk_proto_vertex proto = v < count ? view->next_protos[v] : none;
        trk_keep_proto(view, proto.tracks > 0.5F, proto, &kept);
    }
    return kept;
}

/* The result has track_count 0 if the proto-vertex is too weak to be published. */
TRK_INLINE struct trk_vertex trk_vertex_of(const struct trk_event_view *view, uint32_t v)
{
    const struct trk_vertex_settings *settings = &view->params->settings.vertices;
    const struct trk_proto_sums *sums = &view->proto_sums[v];
    const struct trk_proto_vertex proto = trk_refitted(view, v);
    struct trk_vertex vertex = {proto.z_cm,
                                1 / sqrtf(proto.precision_per_cm2),
                                trk_fixed_value(sums->pt2),
                                trk_fixed_value(sums->chi2),
                                sums->own_tracks,
                                0};
    if (vertex.track_count < settings->min_tracks || vertex.z_error_cm > settings->max_error_cm ||
        trk_fixed_value(sums->loss) - proto.tracks < settings->min_separation)
        vertex.track_count = 0;
    return vertex;
}

/* From `count` seeds to vertices, whose number it returns. */
TRK_BLOCK_INLINE uint32_t trk_fit_mixture(const struct trk_event_view *view, uint32_t track_count,
                                          uint32_t count)
{
    const struct trk_proto_sums zeros = {0, 0, 0, 0, 0, 0, 0};
    for (int pass = 1;; pass++) {
        TRK_BLOCK_FOR (v, count)
            view->proto_sums[v] = zeros;
        trk_block_sync();
        TRK_BLOCK_FOR (i, track_count)
            trk_share_track(view, count, view->vertex_tracks[i], pass == TRK_VERTEX_PASSES);
        trk_block_sync();
        if (pass == TRK_VERTEX_PASSES)
            break;
        count = trk_update_protos(view, count, pass > 1);
    }
    uint32_t kept = 0;
    for (uint32_t first = 0; first < count; first += trk_block_size()) {
        const struct trk_vertex none = {0, 0, 0, 0, 0, 0};
        const uint32_t v = first + trk_thread_index();
        const struct trk_vertex vertex = v < count ? trk_vertex_of(view, v) : none;
        const uint32_t place = trk_block_compact(vertex.track_count > 0, &kept);
        if (vertex.track_count > 0)
            view->vertices[place] = vertex;
    }
    trk_block_sync();
    return kept;
}

/* Uses the tracks accepted so far, and returns the number of vertices. */
TRK_BLOCK_INLINE uint32_t trk_find_vertices(const struct trk_event_view *view)
{
    const uint32_t track_count = trk_collect_vertex_tracks(view);
    const uint32_t seed_count = trk_seed_protos(view, track_count);
    if (seed_count > TRK_BLOCK_PROTO_VERTICES)
        return trk_fit_mixture(view, track_count, seed_count);
    struct trk_event_view with_own_sums = *view;
    with_own_sums.proto_sums = view->block->proto_sums;
    return trk_fit_mixture(&with_own_sums, track_count, seed_count);
}
