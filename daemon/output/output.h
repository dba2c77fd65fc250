/* The output stage. Each output has a socket and a thread. The thread takes its share of every finished
 * batch, chosen by group, prescale and filter, and sends one message for each event and product. It also
 * sends the summaries of closed sections. */
#pragma once

#include "daemon/accounting/section_tracker.h"
#include "daemon/base/path_state.h"
#include "daemon/delivery/inbox.h"

/* The daemon's side of an event in a batch. */
struct trk_batch_entry {
    struct trk_event_metadata metadata;
    uint16_t refusal; /* a status other than OK: the engine sees an empty body, and its result is not used */
    struct trk_origins *origins; /* held; NULL if no source awaits a confirmation */
    /* If the body is read in place: gives its messages back, once the engine is done with them. */
    void (*release_body)(void *body);
    void *body;
    /* For the outputs; 0 at first. */
    _Atomic uint32_t delivery, best_effort_delivery;
    _Atomic bool was_filtered;
};

struct trk_finished_batch {
    const struct trk_batch *batch;
    struct trk_batch_entry *entries;
    const struct trk_setup
        *setup;             /* has the outputs' settings attached, for their prescales and selections */
    uint64_t first_ordinal; /* how many events the engine had finished before these */
    _Atomic uint32_t outputs_left;
    void (*release)(void *pool, void *item); /* gives the batch back; the last output calls it */
    void *pool;
    void *item;
};

void trk_write_user_sections(struct trk_writer *writer, struct trk_bytes raw);

struct trk_context;
struct trk_output;

/* Opens the socket and starts the thread. Destroy it even if that fails. */
bool trk_output_start(struct trk_output **output, struct trk_path_state *state, struct trk_context *context,
                      struct trk_section_tracker *tracker, uint32_t index, struct trk_error *error);
/* Asks the thread to send what is queued and the end of the stream, and to close the socket. Returns true
 * once it has. */
bool trk_output_finish(struct trk_output *output);
/* Takes NULL. Join before destroying the ZeroMQ context, and free the output after it. */
void trk_output_join(struct trk_output *output);

/* Every output gets every batch. The last to finish it counts its events and recycles it. */
void trk_output_queue_batch(struct trk_output *output, struct trk_finished_batch *finished);

bool trk_output_can_take_closed(struct trk_output *output);
void trk_output_queue_closed(struct trk_output *output, const struct trk_closed *closed);

uint64_t trk_output_heartbeat_ns(const struct trk_output *output);
/* Appends the output. */
void trk_output_read_stats(const struct trk_output *output, struct trk_daemon_stats *stats);
