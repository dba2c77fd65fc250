/* The linker sends the daemon's calls of trk_engine_run here. A batch with an event that is not empty fails,
 * or with ENGINE_FAULT=hang never returns. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "reco/engine.h"

__typeof__(trk_engine_run) real_run __asm__("__real_trk_engine_run");
__typeof__(trk_engine_run) faulty_run __asm__("__wrap_trk_engine_run");

bool faulty_run(struct trk_engine *engine, uint32_t lane, const struct trk_setup *setup,
                struct trk_batch *batch, struct trk_error *error)
{
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < batch->event_count; i++)
        bytes += batch->events[i].bytes;
    if (bytes == 0)
        return real_run(engine, lane, setup, batch, error);
    const char *fault = getenv("ENGINE_FAULT");
    if (fault && strcmp(fault, "hang") == 0)
        sleep(600);
    return trk_fail(error, "an illegal memory access was encountered");
}
