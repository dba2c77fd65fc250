/* Keeps refused events on disk, under a quota. A thread of its own writes, so that a slow or full disk holds
 * up nothing: what finds no room is counted and forgotten. Any thread may call it. */
#ifndef DAEMON_FLOW_SAVER_H
#define DAEMON_FLOW_SAVER_H

#include "account.h"
#include "stats.h"

struct trk_saver;

/* `folder` must outlive it. */
struct trk_saver *trk_saver_start(const char *folder, uint64_t quota_bytes, uint16_t pipeline,
                                  struct trk_error *error);
/* Writes what is queued first. */
void trk_saver_stop(struct trk_saver *saver);

/* Room for the event's body, which the caller fills and commits; NULL if it will not be saved. */
uint8_t *trk_saver_reserve(struct trk_saver *saver, const struct trk_event_note *note, uint64_t body_bytes);
void trk_saver_commit(struct trk_saver *saver, uint8_t *body);

/* Saves a whole message as it came. */
void trk_saver_keep_message(struct trk_saver *saver, struct trk_bytes message, const struct trk_setup *setup);

void trk_saver_read_stats(struct trk_saver *saver, struct trk_daemon_stats *stats);

#endif
