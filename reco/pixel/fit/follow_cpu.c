#include "reco/pixel/fit/fit_cpu.h"
#include "reco/pixel/fit/follow.h"
#include "reco/pixel/fit/seeds.h"

TRK_WIDE_VECTORS static void follow_seeds(const struct trk_event_view *view, uint32_t first)
{
    for (uint32_t i = first; i < view->state->seeds; i++)
        trk_follow_seed(view, view->ntuplets[view->order[i]].seed);
}

void trk_cpu_follow_seeds(const struct trk_event_view *view)
{
    for (int round = 0; round < 2; round++) {
        const uint32_t first = view->state->seeds;
        for (uint32_t i = 0; i < trk_short_ntuplet_count(view); i++)
            trk_pick_seed(view, i, round == 0);
        if (view->state->seeds <= view->capacities.candidates)
            follow_seeds(view, first);
    }
}
