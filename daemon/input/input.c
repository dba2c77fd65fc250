#include "daemon/input/input.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/accounting/sources.h"
#include "daemon/base/log.h"
#include "daemon/base/thread.h"
#include "daemon/input/fill_batch.h"
#include "daemon/net/sequences.h"

#define MIB (UINT64_C(1) << 20)
#define CHORES_EVERY_NS (10 * TRK_NS_PER_MS)

enum {
    MAX_QUEUE_MESSAGES = 1 << 16
};

struct stream {
    struct trk_section_tracker_cursor cursor;
    struct trk_source *source;
};

struct trk_input {
    struct trk_shared *shared;
    const struct trk_input_settings *settings;
    uint32_t index;
    uint64_t max_message_bytes;
    int queue_messages;
    struct trk_socket link;
    struct trk_thread thread;
    zmq_msg_t message;
    uint64_t chores_ns;
    uint64_t explained_disconnects; /* by a STREAM_END, or a warning */
    _Atomic uint64_t beat_ns;
    _Atomic uint64_t arrival_ns; /* of the last message */
    _Atomic uint64_t messages;
    _Atomic uint64_t bytes;
    struct trk_sources sources;
    struct trk_sequences sequences;
    struct stream streams[TRK_MAX_SEQUENCES + 1];
};

/* What a message's numbers say about those before it. */
struct upstream {
    uint64_t lost;
    bool restarted;
};

static struct trk_section_counters *enter_current(struct trk_input *input)
{
    struct trk_section_counters *account;
    while (!(account = trk_section_tracker_enter_current(input->shared->ledger)))
        trk_fill_help(input->shared, &input->beat_ns);
    return account;
}

static void drop_message(struct trk_input *input, enum trk_drop_reason reason, const char *why)
{
    struct trk_section_counters *account = enter_current(input);
    account->counts.in[TRK_LEVEL_MESSAGES]++;
    account->counts.dropped_for[reason]++;
    trk_section_counters_release(account);
    TRK_WARN_SPARINGLY("%s: dropped a message: %s", input->link.endpoint, why);
}

/* Without a boundary, the message is raw data. Only SUB sees gaps: PULL shares its numbers with other nodes.
 */
static struct upstream follow_source(struct trk_input *input, uint32_t place, const struct trk_header *header,
                                     const struct trk_boundary_record *boundary)
{
    uint64_t lost = boundary ? trk_sequences_expect(&input->sequences, place, header->incarnation,
                                                    boundary->next_sequence)
                             : trk_sequences_receive(&input->sequences, place, header);
    struct upstream upstream = {.lost = input->settings->socket == TRK_INPUT_SUB ? lost : 0};
    struct stream *stream = &input->streams[place];
    if (place == TRK_MAX_SEQUENCES)
        *stream = (struct stream){0};
    if (!stream->source)
        stream->source = trk_sources_find(&input->sources, header, input->arrival_ns);
    struct trk_source *source = stream->source;
    if (source) {
        upstream.restarted = source->incarnation != header->incarnation;
        source->incarnation = header->incarnation;
        source->heard_ns = input->arrival_ns;
        source->messages += !boundary;
    }
    if (source && (upstream.lost > 0 || upstream.restarted)) {
        source->lost_messages += upstream.lost;
        source->restarts += upstream.restarted;
    }
    return upstream;
}

static void book_upstream(struct trk_input *input, struct trk_section_counters *account,
                          const struct trk_header *header, struct upstream upstream)
{
    if (upstream.restarted) {
        account->counts.upstream_restarts++;
        TRK_WARN_SPARINGLY("%s: source %u has restarted", input->link.endpoint, header->source_id);
    }
    if (upstream.lost > 0) {
        account->counts.upstream_lost += upstream.lost;
        TRK_WARN_SPARINGLY("%s: %" PRIu64 " messages of source %u were lost upstream", input->link.endpoint,
                           upstream.lost, header->source_id);
    }
}

static void drop_fragments(struct trk_section_counters *account, struct trk_bytes payload,
                           enum trk_drop_reason reason)
{
    struct trk_event event;
    while (trk_next_event(&payload, &event) == TRK_DECODE_OK) {
        account->counts.in[TRK_LEVEL_FRAGMENTS]++;
        account->counts.dropped_for[reason]++;
    }
}

static void drop_stale(struct trk_input *input, struct trk_section_counters *account,
                       const struct trk_header *header, struct trk_bytes payload)
{
    drop_fragments(account, payload, TRK_DROP_STALE);
    trk_dump_writer_keep_message(input->shared->saver, trk_message_bytes(&input->message), account->setup);
    TRK_WARN_SPARINGLY("%s: dropped data of source %u for run %u, which is over", input->link.endpoint,
                       header->source_id, header->run);
}

static void take_raw(struct trk_input *input, const struct trk_header *header, struct trk_bytes payload)
{
    uint32_t place = trk_sequences_find(&input->sequences, header, TRK_TYPE_RAW);
    struct upstream upstream = follow_source(input, place, header, NULL);
    struct trk_section_tracker_cursor *cursor = &input->streams[place].cursor;
    enum trk_admission admission;
    while ((admission = trk_section_tracker_enter(input->shared->ledger, cursor, input->index, header)) ==
           TRK_ADMISSION_FULL)
        trk_fill_help(input->shared, &input->beat_ns);
    struct trk_section_counters *account = admission == TRK_ADMITTED ? cursor->account : enter_current(input);
    book_upstream(input, account, header, upstream);
    account->counts.in[TRK_LEVEL_MESSAGES]++;
    account->counts.passed[TRK_LEVEL_MESSAGES]++;

    struct trk_event event;
    const struct trk_incoming_fragment offer = {input->index,    header,  &event,
                                                &input->message, account, input->arrival_ns};
    if (admission == TRK_ADMISSION_STALE)
        drop_stale(input, account, header, payload);
    while (admission == TRK_ADMITTED && trk_next_event(&payload, &event) == TRK_DECODE_OK) {
        account->counts.stream_fragments[cursor->stream]++;
        trk_fill_with_fragment(input->shared, &offer, &input->beat_ns);
    }
    trk_section_counters_release(account);
}

/* A source that is not in building.sources must not open, hold up or end runs and sections. */
static void drop_unknown_source(struct trk_input *input, const struct trk_header *header,
                                struct trk_bytes payload)
{
    uint32_t place = trk_sequences_find(&input->sequences, header, TRK_TYPE_RAW);
    struct trk_section_counters *account = enter_current(input);
    book_upstream(input, account, header, follow_source(input, place, header, NULL));
    account->counts.in[TRK_LEVEL_MESSAGES]++;
    account->counts.passed[TRK_LEVEL_MESSAGES]++;
    drop_fragments(account, payload, TRK_DROP_UNKNOWN_SOURCE);
    trk_section_counters_release(account);
    TRK_WARN_SPARINGLY("%s: dropped data of source %u, which is not in building.sources",
                       input->link.endpoint, header->source_id);
}

/* Loss just before a boundary belongs to the section that the boundary ends. */
static void book_upstream_at_boundary(struct trk_input *input, uint32_t place,
                                      const struct trk_header *header, struct upstream upstream)
{
    struct trk_section_tracker_cursor *cursor = &input->streams[place].cursor;
    bool entered =
        trk_section_tracker_enter(input->shared->ledger, cursor, input->index, header) == TRK_ADMITTED;
    struct trk_section_counters *account = entered ? cursor->account : enter_current(input);
    book_upstream(input, account, header, upstream);
    trk_section_counters_release(account);
}

static void take_boundary(struct trk_input *input, const struct trk_header *header, struct trk_bytes payload)
{
    struct trk_boundary_record boundary;
    if (!trk_read_boundary(payload, &boundary)) {
        drop_message(input, TRK_DROP_MALFORMED, "a boundary without its record");
        return;
    }
    input->explained_disconnects += boundary.kind == TRK_BOUNDARY_STREAM_END;
    if (!trk_builder_expects(input->shared->builder, header->source_id))
        return;
    uint32_t place = trk_sequences_find(&input->sequences, header, TRK_TYPE_RAW);
    struct upstream upstream = follow_source(input, place, header, &boundary);
    bool has_news = upstream.lost > 0 || upstream.restarted;
    bool begins = boundary.kind == TRK_BOUNDARY_RUN_BEGIN;
    if (has_news && !begins)
        book_upstream_at_boundary(input, place, header, upstream);
    while (trk_section_tracker_note_boundary(input->shared->ledger, input->index, header, &boundary) ==
           TRK_ADMISSION_FULL)
        trk_fill_help(input->shared, &input->beat_ns);
    if (has_news && begins)
        book_upstream_at_boundary(input, place, header, upstream);
    if (boundary.kind == TRK_BOUNDARY_STREAM_END && input->settings->socket == TRK_INPUT_SUB)
        trk_socket_send_receipt(&input->link, header, input->sequences.entries[place].received);
}

/* A message that we drop must not also show as lost upstream, if its header can be believed. */
static void skip_sequence_number(struct trk_input *input, const struct trk_header *header)
{
    if (header->type != TRK_TYPE_RAW)
        return;
    uint32_t place = trk_sequences_find(&input->sequences, header, TRK_TYPE_RAW);
    const struct trk_sequence *sequence = &input->sequences.entries[place];
    if (sequence->heard && sequence->incarnation == header->incarnation && sequence->next == header->sequence)
        trk_sequences_receive(&input->sequences, place, header);
}

static void take_message(struct trk_input *input)
{
    struct trk_header header;
    struct trk_bytes payload;
    struct trk_bytes bytes = trk_message_bytes(&input->message);
    input->bytes += bytes.size;
    enum trk_decode outcome = trk_message_decode(bytes, &header, &payload);
    if (outcome != TRK_DECODE_OK) {
        if (outcome >= TRK_DECODE_BAD_PAYLOAD_LENGTH)
            skip_sequence_number(input, &header);
        drop_message(input, TRK_DROP_MALFORMED, trk_decode_text(outcome));
    } else if (header.type == TRK_TYPE_BOUNDARY) {
        take_boundary(input, &header, payload);
    } else if (header.type != TRK_TYPE_RAW) {
        drop_message(input, TRK_DROP_WRONG_TYPE, "it is neither raw data nor a boundary");
    } else if (header.pipeline != input->shared->pipeline->wire_id) {
        skip_sequence_number(input, &header);
        drop_message(input, TRK_DROP_WRONG_PIPELINE, "it is for another pipeline");
    } else if (!trk_builder_expects(input->shared->builder, header.source_id)) {
        drop_unknown_source(input, &header, payload);
    } else {
        take_raw(input, &header, payload);
    }
}

static bool receive(struct trk_input *input, int flags)
{
    enum trk_received received = trk_socket_receive(&input->link, &input->message, flags);
    if (received == TRK_RECEIVED_NOTHING)
        return false;
    input->arrival_ns = trk_monotonic_ns();
    input->messages++;
    if (received == TRK_RECEIVED_FRAMES)
        drop_message(input, TRK_DROP_EXTRA_FRAMES, "it has more than one frame");
    else
        take_message(input);
    return true;
}

/* On a PULL that binds, a disconnect is the only trace of an oversize message. Call this with nothing left
 * to read, and before the link is watched again, or a STREAM_END may still be in the queue. */
static void warn_of_broken_streams(struct trk_input *input)
{
    const struct trk_socket *link = &input->link;
    if (input->settings->socket != TRK_INPUT_PULL || !link->bind ||
        link->disconnects <= input->explained_disconnects + link->failed_handshakes)
        return;
    input->explained_disconnects = link->disconnects - link->failed_handshakes;
    TRK_WARN_SPARINGLY("%s: a source left without ending its stream, or sent a message over max_message_size "
                       "(%" PRIu64 " bytes); what it had on the way is lost",
                       link->endpoint, input->max_message_bytes);
}

static void do_chores(struct trk_input *input, bool drained)
{
    input->beat_ns = trk_monotonic_ns();
    input->chores_ns = input->beat_ns + CHORES_EVERY_NS;
    trk_builder_expire(input->shared->builder, input->shared->clock_ns);
    if (drained)
        warn_of_broken_streams(input);
    uint64_t failed_handshakes = input->link.failed_handshakes;
    bool redialled = trk_socket_watch(&input->link, drained);
    if (input->link.failed_handshakes > failed_handshakes)
        TRK_WARN_SPARINGLY("%s: a handshake failed; check the peer's socket type and keys",
                           input->link.endpoint);
    else if (redialled)
        TRK_WARN_SPARINGLY("%s: the link was reset, by a message over max_message_size (%" PRIu64
                           " bytes) or a wrong kind of peer; redialling",
                           input->link.endpoint, input->max_message_bytes);
}

/* What libzmq has queued cannot be handed back, so it is taken; but a source that keeps sending is cut off.
 */
static void drain(struct trk_input *input)
{
    struct trk_shared *shared = input->shared;
    uint64_t peers = input->link.peers > 0 ? input->link.peers : 1;
    for (uint64_t left = peers * (uint64_t)input->queue_messages; left > 0 && receive(input, ZMQ_DONTWAIT);
         left--)
        input->beat_ns = input->arrival_ns;
    trk_socket_close(&input->link);
    input->link.peers = 0;
    if (--shared->inputs_receiving == 0)
        trk_builder_flush(shared->builder);
    while (trk_fill_with_built_event(shared))
        input->beat_ns = trk_monotonic_ns();
}

static void *run_input(void *argument)
{
    struct trk_input *input = argument;
    struct trk_shared *shared = input->shared;
    zmq_msg_init(&input->message);
    while (shared->phase == TRK_PHASE_FLOWING) {
        bool can_help = trk_builder_finished(shared->builder) > 0;
        bool received = receive(input, can_help || shared->settings->busy_poll ? ZMQ_DONTWAIT : 0);
        if (!received && can_help)
            trk_fill_with_built_event(shared);
        if ((received ? input->arrival_ns : trk_monotonic_ns()) >= input->chores_ns)
            do_chores(input, !received);
    }
    drain(input);
    zmq_msg_close(&input->message);
    input->beat_ns = UINT64_MAX;
    shared->inputs_running--;
    return NULL;
}

static void size_queue(struct trk_input *input)
{
    uint64_t batch_bytes = input->shared->capacity.input_bytes;
    input->max_message_bytes = input->settings->max_message_bytes;
    if (input->max_message_bytes == 0)
        input->max_message_bytes = batch_bytes + MIB > 64 * MIB ? batch_bytes + MIB : 64 * MIB;
    uint64_t messages = input->settings->queue_bytes / input->max_message_bytes;
    messages = messages < MAX_QUEUE_MESSAGES ? messages : MAX_QUEUE_MESSAGES;
    input->queue_messages = messages > 2 ? (int)messages : 2;
}

struct trk_input *trk_input_open(struct trk_shared *shared, uint32_t index, struct trk_error *error)
{
    struct trk_input *input = calloc(1, sizeof *input);
    if (!input) {
        trk_fail(error, "no memory for an input");
        return NULL;
    }
    const struct trk_input_settings *settings = input->settings = &shared->settings->inputs[index];
    input->shared = shared;
    input->index = index;
    input->arrival_ns = input->beat_ns = shared->started_ns;
    size_queue(input);
    const struct trk_socket_options options = {
        .endpoint = settings->endpoint,
        .type = settings->socket == TRK_INPUT_SUB ? ZMQ_SUB : ZMQ_PULL,
        .bind = settings->bind,
        .queue_messages = input->queue_messages,
        .max_message_bytes = input->max_message_bytes,
        .linger_ms = 200, /* for a last receipt */
        .curve = &settings->curve,
    };
    if (trk_socket_open(&input->link, shared->network, &options, error) &&
        (options.type != ZMQ_SUB ||
         trk_socket_subscribe(&input->link, shared->settings->slots, shared->settings->slot_count, error)))
        return input;
    trk_input_close(input);
    return NULL;
}

bool trk_input_start(struct trk_input *input, struct trk_error *error)
{
    input->shared->inputs_running++;
    input->shared->inputs_receiving++;
    if (trk_thread_start(&input->thread, "input", run_input, input, error))
        return true;
    input->shared->inputs_running--;
    input->shared->inputs_receiving--;
    return false;
}

void trk_input_close(struct trk_input *input)
{
    if (!input)
        return;
    trk_thread_join(&input->thread);
    trk_socket_close(&input->link);
    free(input);
}

uint64_t trk_input_heartbeat_ns(const struct trk_input *input)
{
    return input->beat_ns;
}

void trk_input_read_stats(const struct trk_input *input, struct trk_daemon_stats *stats)
{
    stats->inputs[stats->input_count++] = (struct trk_input_stats){
        .endpoint = input->settings->endpoint,
        .peers = input->link.peers,
        .messages = input->messages,
        .bytes = input->bytes,
        .disconnects = input->link.disconnects,
        .resets = input->link.resets,
        .age_ns = trk_age_ns(input->arrival_ns),
    };
    trk_sources_merge(&input->sources, stats);
}
