/* The data path as a whole.
 *
 *   inputs -> [builder] -> batcher -> streams -> outputs
 *
 * It runs on threads of its own. One further thread drives it by ticks, and makes every call here but
 * trk_data_path_read_stats. */
#pragma once

#include "daemon/accounting/section_tracker.h"

#define TRK_DATA_PATH_TICK_MS 10

struct trk_data_path;
struct trk_engine;

/* Allocates the batches and opens the outputs, but takes no data yet. The arguments must outlive it, except
 * the setup, which is needed only while a section uses it. */
struct trk_data_path *trk_data_path_create(const struct trk_daemon_settings *settings,
                                           const struct trk_pipeline *pipeline, struct trk_engine *engine,
                                           const struct trk_setup *setup, const char *dump_folder,
                                           struct trk_error *error);
/* Opens the inputs. After a failure, drain the data path before destroying it. */
bool trk_data_path_start(struct trk_data_path *path, struct trk_error *error);
/* It must be drained, or never have been started. Takes NULL. False if the engine or the disk still holds a
 * thread, which leaves the rest in place. */
bool trk_data_path_destroy(struct trk_data_path *path);

enum trk_data_path_health {
    TRK_DATA_PATH_HEALTHY, /* working, idle or back-pressured */
    TRK_DATA_PATH_SILENT,  /* a thread has had no heartbeat for some seconds */
    TRK_DATA_PATH_DRAINED,
    /* The engine has failed or is stuck. The cause is logged and the input saved. The data path cannot be
     * destroyed, so the process must exit. */
    TRK_DATA_PATH_FAULTED,
};

/* Advances the timeouts, and logs and publishes the summaries that are due. */
enum trk_data_path_health trk_data_path_tick(struct trk_data_path *path);
/* Starts to finish what has been accepted. */
void trk_data_path_drain(struct trk_data_path *path);

struct trk_section_tracker *trk_data_path_tracker(const struct trk_data_path *path);
/* All but the counts of reloads. */
void trk_data_path_read_stats(struct trk_data_path *path, struct trk_daemon_stats *stats);

/* For a farm. Until the first call, the node holds no slot. */
void trk_data_path_hold_slots(struct trk_data_path *path, const struct trk_slot_set *slots);
/* Whether every input has subscribed to those. */
bool trk_data_path_holds_slots(const struct trk_data_path *path);
bool trk_data_path_is_connected(const struct trk_data_path *path);
/* When the oldest message came whose results the readers have yet to confirm; UINT64_MAX if there is none. */
uint64_t trk_data_path_oldest_unconfirmed_ns(const struct trk_data_path *path);
/* The ticks then also call `watch` with each section and run that closes. */
void trk_data_path_watch(struct trk_data_path *path,
                         void (*watch)(void *context, const struct trk_closed *closed), void *context);
