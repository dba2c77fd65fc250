#include "reco/api/backend.h"

#include <assert.h>
#include <string.h>

const char *const trk_backend_names[] = {"auto", "cpu", "cuda", NULL};

void trk_batch_time_stage(struct trk_batch *batch, const char *name, uint64_t elapsed_ns)
{
    uint32_t i = 0;
    while (i < batch->stage_count && strcmp(batch->stages[i].name, name) != 0)
        i++;
    if (i == batch->stage_count) {
        assert(i < TRK_MAX_STAGES);
        batch->stages[batch->stage_count++] = (struct trk_stage_time){name, 0};
    }
    batch->stages[i].elapsed_ns += elapsed_ns;
}

const char *const trk_module_state_names[TRK_MODULE_STATES] = {"normal", "dead", "hot", "masked"};
