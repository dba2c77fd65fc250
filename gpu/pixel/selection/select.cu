/* Selection needs barriers across a whole event, so each event gets one block. The block selects the tracks,
 * finds the vertices, and reserves room in the output after the events that finished before it. */
#include "gpu/pixel/event/launch.cuh"

extern "C" {
#include "reco/pixel/selection/select.h"
}

/* Whether the event may have exceeded only its share of the workspace, and not the limit itself. */
static __device__ bool is_shared_room(uint16_t passed)
{
    return passed == TRK_LIMIT_HITS || passed == TRK_LIMIT_LINKS || passed == TRK_LIMIT_NTUPLETS ||
           passed == TRK_LIMIT_CANDIDATES;
}

template <int THREADS, int BLOCKS>
static __global__ void __launch_bounds__(THREADS, trk_blocks_that_fit(THREADS, BLOCKS))
    select_tracks(const __grid_constant__ trk_launch launch)
{
    __shared__ trk_block_memory block;
    trk_assume_block_size<THREADS>();
    trk_event_view view = trk_event_view_of(launch, blockIdx.x);
    view.block = &block;
    const uint16_t passed = trk_limit_passed(&view, TRK_LIMIT_CANDIDATES);
    if (!passed)
        trk_select_tracks(&view);
    __syncthreads(); /* all have read the counts that thread 0 now settles */
    if (threadIdx.x == 0) {
        trk_event_output output;
        output.header = trk_finalize(&view, &launch.inputs[blockIdx.x], launch.products);
        output.needs_more_room = launch.event_count > 1 && is_shared_room(passed);
        output.offset = trk_fetch_add(&launch.output_state->used_bytes,
                                      output.needs_more_room ? 0 : trk_result_header_bytes(&output.header));
        launch.event_outputs[blockIdx.x] = output;
    }
}

void trk_queue_selection(const trk_launch &launch, trk_stream *stream)
{
    trk_stream_stage(stream, "select");
    if (launch.event_count > 1)
        trk_queue_kernel(stream, select_tracks<512, 2>, {launch.event_count, 512, TRK_URGENT}, launch);
    else
        trk_queue_kernel(stream, select_tracks<1024, 1>, {1, 1024, TRK_URGENT}, launch);
}
