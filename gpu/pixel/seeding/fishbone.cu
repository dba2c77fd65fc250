/* The fishbone. Each doublet's thread walks the list of doublets that end on the same hit. */
#include "gpu/pixel/event/launch.cuh"

extern "C" {
#include "reco/pixel/seeding/fishbone.h"
}

static __device__ __forceinline__ void look_for_duplicate(const trk_event_view &view, uint32_t index)
{
    const trk_doublet ours = trk_doublet_at(&view, index);
    for (uint32_t d = view.hit_triplets[view.triplets[index / 2].hits[index % 2 + 1]].first_doublet;
         d != TRK_NONE;) {
        const trk_doublet theirs = trk_doublet_at(&view, d);
        if (trk_is_shorter_duplicate(theirs, ours) && trk_kill_duplicate(&view, d, index))
            return;
        d = theirs.next;
    }
}

static __global__ void __launch_bounds__(ITEM_THREADS) fishbone(const __grid_constant__ trk_launch launch)
{
    const trk_event_view view = trk_event_view_of(launch, blockIdx.y);
    if (view.params->settings.triplets.fishbone && !trk_limit_passed(&view, TRK_LIMIT_LINKS_PER_HIT))
        FOR_ITEMS_OF_EVENT (i, 2 * view.state->counts.links)
            look_for_duplicate(view, i);
}

void trk_queue_fishbone(const trk_launch &launch, trk_stream *stream)
{
    trk_stream_stage(stream, "fishbone");
    fishbone<<<trk_item_grid(launch), ITEM_THREADS, 0, stream->handle>>>(launch);
}
