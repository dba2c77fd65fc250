/* Gathers the doublets that end on a hit into columns, and tests each against the others a group at a time.
 */
#include "reco/pixel/seeding/fishbone_cpu.h"

#include "reco/base/simd.h"
#include "reco/pixel/seeding/fishbone.h"

TRK_DEFINE_SOA(trk_doublet)

struct fan {
    uint32_t indices[TRK_MAX_TRIPLETS_PER_HIT];
    struct trk_doublet_columns groups[TRK_MAX_TRIPLETS_PER_HIT / TRK_SIMD_WIDTH];
};

TRK_INLINE void look_for_twin(const struct trk_event_view *work, const struct fan *fan, uint32_t count,
                              uint32_t index)
{
    const struct trk_doublet ours = trk_doublet_at(work, index);
    for (uint32_t first = 0; first < count; first += TRK_SIMD_WIDTH) {
        struct trk_simd_mask verdicts;
        TRK_FOR_LANES (lane)
            verdicts.lanes[lane] =
                -trk_is_shorter_twin(trk_doublet_get(&fan->groups[first / TRK_SIMD_WIDTH], lane), ours);
        for (uint32_t twins = trk_passed_lanes(&verdicts) & trk_first_lanes(count - first); twins != 0;
             twins &= twins - 1)
            if (trk_kill_by_twin(work, fan->indices[first + (uint32_t)__builtin_ctz(twins)], index))
                return;
    }
}

TRK_WIDE_VECTORS void trk_cpu_fishbone(const struct trk_event_view *work)
{
    struct fan fan = {0};
    for (uint32_t hit = 0; hit < work->state->counts.hits; hit++) {
        const struct trk_hit_triplets links = work->hit_links[hit];
        if (links.doublet_count < 2)
            continue;
        for (uint32_t i = 0, d = links.first_doublet; i < links.doublet_count; i++) {
            const struct trk_doublet doublet = trk_doublet_at(work, d);
            trk_doublet_put(&fan.groups[i / TRK_SIMD_WIDTH], i % TRK_SIMD_WIDTH, doublet);
            fan.indices[i] = d;
            d = doublet.next;
        }
        for (uint32_t i = 0; i < links.doublet_count; i++)
            look_for_twin(work, &fan, links.doublet_count, fan.indices[i]);
    }
}
