/* Leads a frame through its steps and writes its result, in the same way for both back ends. */
#ifndef RECO_TPC_INPUT_FRAME_H
#define RECO_TPC_INPUT_FRAME_H

#include "reco/api/backend.h"
#include "reco/base/arena.h"
#include "reco/tpc/event/frame_view.h"

struct trk_tpc_stream;

/* A step may only queue its work, except for those that return a bool: they wait for all that came before,
 * and return false if the back end has failed. */
struct trk_tpc_steps {
    /* Takes the body and the lane's chunks in, zeroes the summary and the histories, and surveys every chunk.
     */
    void (*survey)(struct trk_tpc_stream *lane, struct trk_bytes body);
    /* Brings the lane's summary up to date. */
    bool (*report)(struct trk_tpc_stream *lane, struct trk_error *error);
    /* Clears the map, and fills it from every chunk. */
    void (*fill)(struct trk_tpc_stream *lane, struct trk_tpc_fragment fragment);
    /* Shows the map's first `bins` to the noisy-pad search. */
    void (*watch)(struct trk_tpc_stream *lane, uint32_t bins);
    void (*find)(struct trk_tpc_stream *lane, struct trk_tpc_fragment fragment);
    /* Gathers and sorts, into host memory. */
    bool (*publish)(struct trk_tpc_stream *lane, struct trk_tpc_cluster *clusters, struct trk_error *error);
};

/* A back end's own lane starts with this. */
struct trk_tpc_stream {
    const struct trk_tpc_steps *steps;
    struct trk_tpc_frame_view work;
    struct trk_tpc_chunk *host_chunks;
    struct trk_tpc_summary *host_summary;
    struct trk_batch *batch; /* the one being run */
};

/* Room for every chunk of the largest event. */
uint64_t trk_tpc_chunk_capacity(const struct trk_engine_options *options);
/* Lays out all of the work's arrays but the body. */
void trk_tpc_lay_out(struct trk_tpc_frame_view *work, struct trk_arena *arena,
                     const struct trk_engine_options *options);
uint64_t trk_tpc_output_bytes(const struct trk_engine_options *options);

/* The `run` of both back ends. */
bool trk_tpc_run_batch(void *lane, const struct trk_run_context *job, struct trk_batch *batch,
                       struct trk_error *error);

#endif
