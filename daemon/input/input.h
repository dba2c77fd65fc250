/* The input stage. Each input has a socket and a thread. The thread checks each message, counts it in its
 * luminosity section, and copies its events into a batch. Events that come in fragments go through the event
 * builder first. */
#pragma once

#include "daemon/input/fill_batch.h"
#include "daemon/net/socket.h"

struct trk_input;

struct trk_input *trk_input_open(struct trk_input_stage *stage, struct trk_context *context, uint32_t index,
                                 struct trk_error *error);
bool trk_input_start(struct trk_input *input, struct trk_error *error);
/* Waits for the thread, which ends by itself once the daemon drains. Takes NULL. */
void trk_input_close(struct trk_input *input);
/* Once none of its events is left in a batch or an output. Takes NULL. */
void trk_input_free(struct trk_input *input);

/* The time of the thread's last heartbeat. */
uint64_t trk_input_heartbeat_ns(const struct trk_input *input);
/* Appends the input, and merges its sources into the list. */
void trk_input_read_stats(const struct trk_input *input, struct trk_daemon_stats *stats);
