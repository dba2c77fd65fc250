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

/* In a farm: tells the accounting, the builder and every input which slots to hold. For one thread. */
void trk_input_stage_hold_slots(struct trk_input_stage *stage, const struct trk_slot_set *slots);
bool trk_input_holds_slots(const struct trk_input *input);
uint64_t trk_input_peers(const struct trk_input *input);
/* When the oldest message came whose results the readers have yet to confirm; UINT64_MAX if there is none. */
uint64_t trk_input_oldest_unconfirmed_ns(struct trk_input *input);

/* The time of the thread's last heartbeat. */
uint64_t trk_input_heartbeat_ns(const struct trk_input *input);
/* Appends the input, and merges its sources into the list. */
void trk_input_read_stats(const struct trk_input *input, struct trk_daemon_stats *stats);
