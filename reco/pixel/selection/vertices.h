/* Finds primary vertices with one block, as a mixture model in z fitted by expectation maximisation.
 *
 * Every peak in the track density seeds a proto-vertex. In each pass a track is shared among the
 * proto-vertices around it and a background of stray tracks, and each proto-vertex moves to the weighted mean
 * of its tracks. Two neighbours merge when one explains their tracks almost as well. The background grows
 * with the number of tracks nearby, so the fakes and tails of a large collision make no vertices of their
 * own. */
#pragma once

#include "reco/pixel/selection/track_density.h"

enum {
    TRK_VERTEX_PASSES = 6,
    TRK_VERTICES_PER_TRACK = 4, /* two on each side */
};

/* Fixed-point units: of shares and log-likelihoods, and of the weight of a track with the least error. */
#define TRK_SHARE_ONE 1024.0F
#define TRK_WEIGHT_ONE 16384.0F

/* Like Student's t, unnormalised: a Gaussian core, with the tails of scattering. */
TRK_INLINE float trk_tail_factor(float chi2)
{
    return 1 / (1 + chi2 * (1.0F / 12));
}

TRK_INLINE float trk_student_t(float chi2)
{
    return trk_square(trk_square(trk_square(trk_tail_factor(chi2))));
}

/* How many clean tracks a cm belong to no vertex here: a share of those within 0.7 mm, of those within 9 mm,
 * and of all. */
TRK_BLOCK_INLINE float trk_stray_density(const struct trk_event_view *view, float z_cm, uint32_t track_count)
{
    return 0.0055F * trk_tracks_per_cm(view, z_cm, 0.07F) + 0.022F * trk_tracks_per_cm(view, z_cm, 0.9F) +
           0.002F * (float)(track_count + 1);
}

TRK_INLINE bool trk_is_density_peak(const uint32_t *bins, uint32_t bin, uint32_t least)
{
    return bin < TRK_DENSITY_BINS && bins[bin] > least && (bin == 0 || bins[bin - 1] < bins[bin]) &&
           (bin + 1 == TRK_DENSITY_BINS || bins[bin + 1] <= bins[bin]);
}

/* Returns the number of peaks above `least`, and stores as many as there is room for. */
TRK_BLOCK_INLINE uint32_t trk_seed_protos(const struct trk_event_view *view, uint32_t least)
{
    enum {
        RUN = 4 /* bins that a thread takes at a time */
    };
    const float bin_cm = 1 / trk_density_bins_per_cm(view->params);
    uint32_t count = 0;
    for (uint32_t tile = 0; tile < TRK_DENSITY_BINS; tile += RUN * trk_block_size()) {
        const uint32_t first = tile + RUN * trk_thread_index();
        uint32_t peaks = 0, own = 0, in_tile;
        for (uint32_t i = 0; i < RUN; i++)
            if (trk_is_density_peak(view->block->density, first + i, least)) {
                peaks |= 1U << i;
                own++;
            }
        uint32_t place = count + trk_block_prefix(own, &in_tile);
        for (uint32_t i = 0; i < RUN; i++)
            if (peaks >> i & 1U && place < TRK_MAX_VERTICES) {
                const float height = trk_fixed_value(view->block->density[first + i], TRK_DENSITY_ONE);
                const struct trk_proto_vertex seed = {
                    ((float)(first + i) + 0.5F - 0.5F * TRK_DENSITY_BINS) * bin_cm, 0.5F + 2.7F * height, 1};
                view->block->protos[place++] = seed;
            }
        count += in_tile;
    }
    return count;
}

TRK_INLINE struct trk_proto_vertex trk_merged(struct trk_proto_vertex a, struct trk_proto_vertex b)
{
    const float weight = a.weight + b.weight;
    const struct trk_proto_vertex merged = {a.z_cm + (b.z_cm - a.z_cm) * (b.weight / weight),
                                            a.tracks + b.tracks, weight};
    return merged;
}

TRK_INLINE float trk_track_chi2(const struct trk_vertex_track *track, float z_cm)
{
    return trk_square((track->z_cm - z_cm) * track->per_error_cm);
}

TRK_INLINE float trk_proto_likelihood(const struct trk_vertex_track *track, struct trk_proto_vertex proto)
{
    return proto.tracks * track->per_error_cm * trk_student_t(trk_track_chi2(track, proto.z_cm));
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
TRK_INLINE uint32_t trk_loss(float share)
{
    return trk_fixed(-trk_rough_log(trk_max(1 - share, 1e-6F)), TRK_SHARE_ONE);
}

/* Adds a track to the sums of the proto-vertices around it. `loss` is the log-likelihood lost by merging one
 * with the next or, in the last pass, by removing it. */
TRK_BLOCK_INLINE void trk_share_track(struct trk_block_memory *block, uint32_t count,
                                      const struct trk_vertex_track *track, bool last)
{
    const float least_share = 0.002F;
    const uint32_t first = trk_protos_below(block->protos, count, track->z_cm) - TRK_VERTICES_PER_TRACK / 2;
    float likelihoods[TRK_VERTICES_PER_TRACK + 1] = {0}, total = track->stray_per_cm;
    TRK_UNROLL
    for (uint32_t k = 0; k < TRK_VERTICES_PER_TRACK; k++)
        if (first + k < count) {
            likelihoods[k] = trk_proto_likelihood(track, block->protos[first + k]);
            total += likelihoods[k];
        }
    const float per_total = 1 / total;
    TRK_UNROLL
    for (uint32_t k = 0; k < TRK_VERTICES_PER_TRACK; k++) {
        const uint32_t v = first + k;
        const float share = likelihoods[k] * per_total, pair_share = share + likelihoods[k + 1] * per_total;
        if (v >= count || pair_share < least_share)
            continue;
        const struct trk_proto_vertex proto = block->protos[v];
        struct trk_proto_sums *sums = &block->mixture.sums[v];
        if (!last && v + 1 < count && k + 1 < TRK_VERTICES_PER_TRACK) {
            const float merged = trk_proto_likelihood(track, trk_merged(proto, block->protos[v + 1]));
            trk_fetch_add(&sums->loss, trk_loss(pair_share - merged * per_total));
        }
        if (share < least_share)
            continue;
        const float chi2 = trk_track_chi2(track, proto.z_cm);
        const float weight =
            share * trk_square(track->per_error_cm * TRK_LEAST_ERROR_CM) * trk_tail_factor(chi2);
        trk_fetch_add(&sums->tracks, trk_fixed(share, TRK_SHARE_ONE));
        trk_fetch_add(&sums->weight, trk_fixed(weight, TRK_WEIGHT_ONE));
        trk_fetch_add(&sums->pull,
                      trk_fixed(weight * (track->z_cm - proto.z_cm), TRK_WEIGHT_ONE / TRK_LEAST_ERROR_CM));
        if (last)
            trk_fetch_add(&sums->loss, trk_loss(share));
        if (last && share > 0.5F) {
            struct trk_vertex_sums *own = &block->mixture.own[v];
            trk_fetch_add(&own->tracks, 1);
            trk_fetch_add(&own->chi2, trk_fixed(chi2, TRK_SHARE_ONE));
            trk_add_in_halves(&own->pt2, (uint64_t)(trk_min(track->pt2_gev2, 1e9F) * TRK_SHARE_ONE));
        }
    }
}

TRK_INLINE struct trk_proto_vertex trk_refitted(const struct trk_block_memory *block, uint32_t v)
{
    const struct trk_proto_sums *sums = &block->mixture.sums[v];
    const float weight = trk_fixed_value(trk_max_u32(sums->weight, 1), TRK_WEIGHT_ONE);
    const struct trk_proto_vertex proto = {
        block->protos[v].z_cm + trk_fixed_value(sums->pull, TRK_WEIGHT_ONE / TRK_LEAST_ERROR_CM) / weight,
        trk_fixed_value(sums->tracks, TRK_SHARE_ONE), weight};
    return proto;
}

/* Whether v merges with v + 1: if that costs little, and less than it would for either with its other
 * neighbour. */
TRK_INLINE bool trk_merges_with_next(const struct trk_proto_sums *sums, uint32_t count, uint32_t v,
                                     float max_loss)
{
    if (v >= count - 1)
        return false;
    const int32_t loss = (int32_t)sums[v].loss;
    return trk_fixed_value(sums[v].loss, TRK_SHARE_ONE) < max_loss &&
           (v == 0 || loss < (int32_t)sums[v - 1].loss) &&
           (v + 2 == count || loss <= (int32_t)sums[v + 1].loss);
}

/* Returns the new count. The block must synchronise before it reads the proto-vertices. */
TRK_BLOCK_INLINE uint32_t trk_update_protos(struct trk_block_memory *block, uint32_t count, float max_loss)
{
    TRK_BLOCK_FOR (v, count) {
        struct trk_proto_vertex proto = trk_refitted(block, v);
        if (trk_merges_with_next(block->mixture.sums, count, v, max_loss))
            proto = trk_merged(proto, trk_refitted(block, v + 1));
        if (trk_merges_with_next(block->mixture.sums, count, v - 1, max_loss))
            proto.tracks = 0;
        block->mixture.next[v] = proto;
    }
    uint32_t kept = 0;
    for (uint32_t first = 0; first < count; first += trk_block_size()) {
        const uint32_t v = first + trk_thread_index();
        const bool keep = v < count && block->mixture.next[v].tracks > 0.35F;
        const uint32_t place = trk_block_compact(keep, &kept);
        if (keep)
            block->protos[place] = block->mixture.next[v];
    }
    return kept;
}

/* The fakes of an ion collision gather within a centimetre of it, in groups of up to 1% of its tracks. */
TRK_INLINE bool trk_is_in_tail(const struct trk_proto_vertex *protos, uint32_t count,
                               struct trk_vertex vertex)
{
    bool in_tail = false;
    for (uint32_t v = 0; v < count; v++)
        in_tail |= (float)vertex.track_count * (1 + trk_square((protos[v].z_cm - vertex.z_cm) * (1 / 0.8F))) <
                   0.012F * protos[v].tracks;
    return in_tail;
}

/* The result has track_count 0 if the proto-vertex is too weak to be published. */
TRK_INLINE struct trk_vertex trk_vertex_of(const struct trk_event_view *view, uint32_t count, uint32_t v)
{
    const struct trk_vertex_settings *settings = &view->params->settings.vertices;
    const struct trk_vertex_sums *own = &view->block->mixture.own[v];
    const struct trk_proto_vertex proto = trk_refitted(view->block, v);
    struct trk_vertex vertex = {proto.z_cm,
                                TRK_LEAST_ERROR_CM / sqrtf(proto.weight),
                                (float)own->pt2 * (1 / TRK_SHARE_ONE),
                                trk_fixed_value(own->chi2, TRK_SHARE_ONE),
                                own->tracks,
                                0};
    /* Tracks that are poorly measured agree by chance more often, so their vertex has to gain more. */
    const float gain = trk_fixed_value(view->block->mixture.sums[v].loss, TRK_SHARE_ONE) -
                       1.2F * proto.tracks - trk_square(vertex.z_error_cm / 0.025F);
    if (vertex.track_count < settings->min_tracks || vertex.z_error_cm > settings->max_error_cm ||
        gain < settings->min_separation || trk_is_in_tail(view->block->protos, count, vertex))
        vertex.track_count = 0;
    return vertex;
}

/* From `count` seeds to vertices, whose number it returns. */
TRK_BLOCK_INLINE uint32_t trk_fit_mixture(const struct trk_event_view *view, uint32_t track_count,
                                          uint32_t count)
{
    const struct trk_proto_sums zeros = {0, 0, 0, 0};
    const struct trk_vertex_sums none_yet = {0, 0, 0};
    struct trk_block_memory *block = view->block;
    for (int pass = 1;; pass++) {
        const bool last = pass == TRK_VERTEX_PASSES;
        trk_block_sync(); /* the sums take the memory of the density, and `own` that of `next` */
        TRK_BLOCK_FOR (v, count) {
            block->mixture.sums[v] = zeros;
            if (last)
                block->mixture.own[v] = none_yet;
        }
        trk_block_sync();
        TRK_BLOCK_FOR (i, track_count) {
            const struct trk_vertex_track track = view->vertex_tracks[i];
            trk_share_track(block, count, &track, last);
        }
        trk_block_sync();
        if (last)
            break;
        /* The seeds of the first pass are not fitted yet, so only the most alike merge. */
        count = trk_update_protos(
            block, count, (pass == 1 ? 0.25F : 1.4F) * view->params->settings.vertices.min_separation);
    }
    uint32_t kept = 0;
    for (uint32_t first = 0; first < count; first += trk_block_size()) {
        const struct trk_vertex none = {0, 0, 0, 0, 0, 0};
        const uint32_t v = first + trk_thread_index();
        const struct trk_vertex vertex = v < count ? trk_vertex_of(view, count, v) : none;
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
    const uint32_t track_count = trk_histogram_tracks(view);
    uint32_t least = trk_fixed(0.07F, TRK_DENSITY_ONE), seed_count;
    while ((seed_count = trk_seed_protos(view, least)) > TRK_MAX_VERTICES)
        least += least / 2;
    trk_block_scan(view->block->density, TRK_DENSITY_BINS);
    TRK_BLOCK_FOR (i, track_count) {
        struct trk_vertex_track *track = &view->vertex_tracks[i];
        track->stray_per_cm = track->stray_factor * trk_stray_density(view, track->z_cm, track_count);
    }
    return trk_fit_mixture(view, track_count, seed_count);
}
