/* The batch stage has one worker thread for each of the engine's streams. A worker takes the oldest waiting
 * batch, runs it, saves any refused events, and queues the batch on every output. */
#pragma once

#include "daemon/batch/batcher.h"
#include "daemon/dump/dump_writer.h"

/* Everything that it points to must outlive the workers. */
struct trk_batch_stage {
    struct trk_path_state *state;
    struct trk_engine *engine;
    struct trk_batcher *batcher;
    struct trk_dump_writer *dump_writer;
    struct trk_output *const *outputs;
};

struct trk_workers;

struct trk_workers *trk_workers_start(struct trk_batch_stage stage, struct trk_error *error);
/* For a drain that is out of time: drops the events of the batches that still run, and of those that wait. */
void trk_workers_give_up(struct trk_workers *workers);
/* No event may be in flight. False if a batch that was given up still runs. Takes NULL. */
bool trk_workers_stop(struct trk_workers *workers);

/* False, with the cause, if the engine has failed or a batch is stuck. `elapsed_ns` is the time since the
 * last call, less any for which the process was stopped. For one thread. */
bool trk_workers_check(struct trk_workers *workers, uint64_t elapsed_ns, struct trk_error *error);

/* Stops the batches, logs the numbers of the events that have no result, and saves them as a recording. */
void trk_save_in_flight(struct trk_batcher *batcher, const struct trk_path_state *state, const char *folder);
