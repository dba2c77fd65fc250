/* Gathers the doublets that end on a hit, and tests each against the others with vector instructions. */
#include "reco/pixel/seeding/fishbone_cpu.h"

#include "reco/base/simd.h"
#include "reco/pixel/seeding/fishbone.h"

TRK_DEFINE_SOA(trk_doublet)

struct gathered {
    uint32_t indices[TRK_MAX_TRIPLETS_PER_HIT];
    struct trk_doublet_soa groups[TRK_MAX_TRIPLETS_PER_HIT / TRK_SIMD_WIDTH];
};

TRK_INLINE void look_for_duplicate(const struct trk_event_view *view, const struct gathered *gathered,
                                   uint32_t count, uint32_t index)
{
    const struct trk_doublet ours = trk_doublet_at(view, index);
    for (uint32_t first = 0; first < count; first += TRK_SIMD_WIDTH) {
        struct trk_simd_mask mask;
        TRK_FOR_LANES (lane)
            mask.lanes[lane] = -trk_is_shorter_duplicate(
                trk_doublet_get(&gathered->groups[first / TRK_SIMD_WIDTH], lane), ours);
        for (uint32_t shorter = trk_passed_lanes(&mask) & trk_first_lanes(count - first); shorter != 0;
             shorter &= shorter - 1)
            if (trk_kill_duplicate(view, gathered->indices[first + (uint32_t)__builtin_ctz(shorter)], index))
                return;
    }
}

TRK_WIDE_VECTORS void trk_cpu_fishbone(const struct trk_event_view *view)
{
    struct gathered gathered = {0};
    for (uint32_t hit = 0; hit < view->state->counts.hits; hit++) {
        const struct trk_hit_triplets at_hit = view->hit_triplets[hit];
        if (at_hit.doublet_count < 2)
            continue;
        for (uint32_t i = 0, d = at_hit.first_doublet; i < at_hit.doublet_count; i++) {
            const struct trk_doublet doublet = trk_doublet_at(view, d);
            trk_doublet_put(&gathered.groups[i / TRK_SIMD_WIDTH], i % TRK_SIMD_WIDTH, doublet);
            gathered.indices[i] = d;
            d = doublet.next;
        }
        for (uint32_t i = 0; i < at_hit.doublet_count; i++)
            look_for_duplicate(view, &gathered, at_hit.doublet_count, gathered.indices[i]);
    }
}
