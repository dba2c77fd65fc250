/* Saves refused events on disk, under a quota. A separate thread writes, so a slow or full disk never blocks
 * the data path; an event that does not fit is only counted. Any thread may call it. */
#pragma once

#include "daemon/accounting/section_counters.h"
#include "daemon/base/stats.h"

struct trk_dump_writer;

/* `folder` must outlive it. */
struct trk_dump_writer *trk_dump_writer_start(const char *folder, uint64_t quota_bytes, uint16_t pipeline,
                                              struct trk_error *error);
/* Writes what is queued first. */
/* False if the disk hangs, and the thread with it. */
bool trk_dump_writer_stop(struct trk_dump_writer *writer);

/* Room for the event's body, which the caller fills and commits; NULL if it will not be saved. */
uint8_t *trk_dump_writer_reserve(struct trk_dump_writer *writer, const struct trk_event_metadata *metadata,
                                 uint64_t body_bytes);
void trk_dump_writer_commit(struct trk_dump_writer *writer, uint8_t *body);

/* Saves a whole message as it came. */
void trk_dump_writer_keep_message(struct trk_dump_writer *writer, struct trk_bytes message,
                                  const struct trk_setup *setup);

void trk_dump_writer_read_stats(struct trk_dump_writer *writer, struct trk_daemon_stats *stats);
