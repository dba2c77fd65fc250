/* Runs each frame of a batch through the stages, in the same way for both back ends. */
#pragma once

#include "reco/tpc/event/workspace.h"
#include "reco/tpc/output/result.h"

struct trk_tpc_stream;

/* What a back end implements. A step may return with its work still queued, except for those that return a
 * bool: they wait for all earlier steps, and return false if the back end has failed. */
struct trk_tpc_steps {
    /* Takes in host_chunks, zeroes the summary and the pad histories, and indexes every chunk. */
    void (*index_input)(struct trk_tpc_stream *stream, struct trk_bytes body);
    bool (*fetch_summary)(struct trk_tpc_stream *stream, struct trk_error *error);
    void (*fill_map)(struct trk_tpc_stream *stream, struct trk_tpc_fragment fragment);
    /* Adds the map's first `bins` to the pad histories, and flags the noisy pads. */
    void (*find_noisy_pads)(struct trk_tpc_stream *stream, uint32_t bins);
    void (*find_clusters)(struct trk_tpc_stream *stream, struct trk_tpc_fragment fragment);
    /* Sorts the clusters into host memory. */
    bool (*write_clusters)(struct trk_tpc_stream *stream, struct trk_tpc_cluster *clusters,
                           struct trk_error *error);
};

/* A back end's own stream has this as its first member. */
struct trk_tpc_stream {
    const struct trk_tpc_steps *steps;
    struct trk_tpc_frame_view view;
    struct trk_tpc_chunk *host_chunks;
    struct trk_tpc_summary *host_summary;
    struct trk_batch *batch; /* the one being run */
};

/* The `run` of both back ends. */
bool trk_tpc_run_batch(void *opaque, const struct trk_run_context *context, struct trk_batch *batch,
                       struct trk_error *error);
