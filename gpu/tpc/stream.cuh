/* A stream of the TPC's CUDA back end, and the steps that the stages implement for it. */
#pragma once

#include "gpu/base/runtime.cuh"

extern "C" {
#include "reco/tpc/stream.h"
}

struct trk_tpc_cuda_stream {
    trk_tpc_stream common;
    trk_stream cuda;
    uint8_t *dev_input;
    void *dev_memory;
    void *pinned_memory;
    bool failed;
    trk_error failure; /* the first */
};

/* Names the work that is queued next, and returns the CUDA stream to queue it on. */
cudaStream_t trk_tpc_cuda_stage(trk_tpc_stream *common, const char *name);
/* Waits for the copy and all earlier work; false if any of it failed. */
bool trk_tpc_cuda_copy_out(trk_tpc_stream *common, void *host, const void *device, size_t bytes,
                           trk_error *error);

void trk_tpc_cuda_index_input(trk_tpc_stream *stream, trk_bytes body);
void trk_tpc_cuda_fill_map(trk_tpc_stream *stream, trk_tpc_fragment fragment);
void trk_tpc_cuda_find_noisy_pads(trk_tpc_stream *stream, uint32_t bins);
void trk_tpc_cuda_find_clusters(trk_tpc_stream *stream, trk_tpc_fragment fragment);
bool trk_tpc_cuda_write_clusters(trk_tpc_stream *stream, trk_tpc_cluster *clusters, trk_error *error);
