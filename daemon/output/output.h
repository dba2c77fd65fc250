/* One output: a thread that sends its share of every finished batch, and the summaries. */
#ifndef DAEMON_OUTPUT_OUTPUT_H
#define DAEMON_OUTPUT_OUTPUT_H

#include "daemon/base/shared.h"

struct trk_output;

/* Opens the socket and starts the thread. Destroy it even if that fails. */
bool trk_output_start(struct trk_output **output, struct trk_shared *shared, uint32_t index,
                      struct trk_error *error);
/* Asks the thread to send what is queued and the end of the stream, and to close the socket. */
void trk_output_finish(struct trk_output *output);
bool trk_output_is_finished(const struct trk_output *output);
/* Both take NULL. Joining comes before the network is destroyed, destroying after. */
void trk_output_join(struct trk_output *output);
void trk_output_destroy(struct trk_output *output);

/* Every output is offered every batch; the last to be done with it settles its events and recycles it. */
void trk_output_offer_batch(struct trk_output *output, struct trk_pooled_batch *pooled);

bool trk_output_can_take_closed(struct trk_output *output);
void trk_output_offer_closed(struct trk_output *output, const struct trk_closed *closed);

uint64_t trk_output_heartbeat_ns(const struct trk_output *output);
/* Appends the output. */
void trk_output_read_stats(const struct trk_output *output, struct trk_daemon_stats *stats);

/* For a batch that a stream has taken but will not run: books its events as dropped, and recycles it. */
void trk_abandon_batch(struct trk_shared *shared, struct trk_pooled_batch *pooled);

#endif
