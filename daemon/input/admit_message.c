#include "daemon/input/admit_message.h"

#include <inttypes.h>

#include "daemon/base/log.h"

static struct trk_section_counters *enter_current(struct trk_input *input)
{
    struct trk_section_counters *counters;
    while (!(counters = trk_section_tracker_enter_current(input->stage->tracker)))
        trk_fill_while_waiting(input->stage, &input->waiter);
    return counters;
}

void trk_drop_message(struct trk_input *input, enum trk_drop_reason reason, const char *why)
{
    struct trk_section_counters *counters = enter_current(input);
    counters->counts.in[TRK_LEVEL_MESSAGES]++;
    counters->counts.dropped_for[reason]++;
    trk_section_counters_release(counters);
    TRK_WARN_SPARINGLY("%s: dropped a message: %s", input->socket.endpoint, why);
}

/* Without a boundary, the message is raw data. Only SUB sees gaps: PULL shares its numbers with other nodes.
 * With confirmed delivery, what is missing has gone to another node or will come again. */
static struct trk_upstream follow_source(struct trk_input *input, uint32_t index,
                                         const struct trk_header *header,
                                         const struct trk_boundary_record *boundary)
{
    uint64_t lost = boundary ? trk_sequences_expect(&input->sequences, index, header->incarnation,
                                                    boundary->next_sequence)
                             : trk_sequences_receive(&input->sequences, index, header);
    struct trk_upstream upstream = {
        .lost = input->settings->socket == TRK_INPUT_SUB && !input->wants_confirmation ? lost : 0};
    if (upstream.lost > 0)
        TRK_WARN_SPARINGLY("%s: %" PRIu64 " messages of source %u were lost upstream", input->socket.endpoint,
                           upstream.lost, header->source_id);
    struct trk_channel *channel = &input->channels[index];
    if (index == TRK_MAX_SEQUENCES)
        *channel = (struct trk_channel){0};
    if (!channel->source)
        channel->source = trk_sources_find(&input->sources, header, input->arrival_ns);
    struct trk_source *source = channel->source;
    if (!source)
        return upstream;
    uint32_t place = trk_incarnations_find(&source->incarnations, header->incarnation, &upstream.restarted);
    source->heard_ns = input->arrival_ns;
    source->messages += !boundary;
    if (upstream.lost > 0)
        source->lost_messages += upstream.lost;
    if (upstream.restarted) {
        source->restarts++;
        source->has_ended_stream[place] = false;
        upstream.restarted = trk_section_tracker_is_new_restart(input->stage->tracker, header);
        TRK_WARN_SPARINGLY("%s: source %u has restarted", input->socket.endpoint, header->source_id);
    }
    /* A source ends its stream once for each slot, but disconnects once. */
    bool ends_stream = boundary && boundary->kind == TRK_BOUNDARY_STREAM_END;
    input->explained_disconnects += ends_stream && !source->has_ended_stream[place];
    source->has_ended_stream[place] = ends_stream || (boundary && source->has_ended_stream[place]);
    return upstream;
}

static void count_upstream(struct trk_section_counters *counters, struct trk_upstream upstream)
{
    if (upstream.lost > 0 || upstream.restarted) {
        counters->counts.upstream_restarts += upstream.restarted;
        counters->counts.upstream_lost += upstream.lost;
    }
}

static struct trk_channel *channel_for_drops(struct trk_input *input, const struct trk_header *header)
{
    struct trk_channel *channel =
        &input->channels[trk_sequences_find(&input->sequences, header, TRK_TYPE_RAW)];
    if (channel->dropped_incarnation != header->incarnation)
        channel->dropped = 0;
    channel->dropped_incarnation = header->incarnation;
    return channel;
}

/* The notices grow rarer, because a source that never reads them would keep them all in memory. */
static void tell_source_of_drop(struct trk_input *input, const struct trk_header *header,
                                enum trk_drop_reason reason)
{
    if (header->type != TRK_TYPE_RAW)
        return;
    struct trk_channel *channel = channel_for_drops(input, header);
    channel->last_drop_reason = reason;
    channel->dropped++;
    if ((channel->dropped & (channel->dropped - 1)) == 0)
        trk_socket_report_drops(&input->socket, header, reason, channel->dropped);
}

static void tell_source_of_all_drops(struct trk_input *input, const struct trk_header *header)
{
    const struct trk_channel *channel = channel_for_drops(input, header);
    if (channel->dropped > 0)
        trk_socket_report_drops(&input->socket, header, channel->last_drop_reason, channel->dropped);
}

static void drop_fragments(struct trk_section_counters *counters, struct trk_bytes payload,
                           enum trk_drop_reason reason)
{
    struct trk_event event;
    while (trk_next_event(&payload, &event) == TRK_DECODE_OK) {
        counters->counts.in[TRK_LEVEL_FRAGMENTS]++;
        counters->counts.dropped_for[reason]++;
    }
}

static void drop_stale(struct trk_input *input, struct trk_section_counters *counters,
                       const struct trk_header *header, struct trk_bytes payload)
{
    drop_fragments(counters, payload, TRK_DROP_STALE);
    tell_source_of_drop(input, header, TRK_DROP_STALE);
    trk_dump_writer_keep_message(input->stage->dump_writer, trk_message_bytes(&input->message),
                                 counters->setup);
    TRK_WARN_SPARINGLY("%s: dropped data of source %u for run %u, which is over", input->socket.endpoint,
                       header->source_id, header->run);
}

static void admit_fragments(struct trk_input *input, struct trk_incoming_fragment incoming,
                            struct trk_bytes payload, uint32_t run_channel)
{
    struct trk_event event;
    enum trk_drop_reason dropped_for;
    enum trk_drop_reason loss = TRK_DROP_DUPLICATE; /* which is none */
    incoming.event = &event;
    incoming.dropped_for = &dropped_for;
    for (; trk_next_event(&payload, &event) == TRK_DECODE_OK; incoming.origin.place++) {
        if (!incoming.is_of_closed_run)
            incoming.counters->counts.channel_fragments[run_channel]++;
        dropped_for = TRK_DROP_DUPLICATE;
        trk_fill_with_fragment(input->stage, &incoming, &input->waiter);
        loss = dropped_for == TRK_DROP_DUPLICATE ? loss : dropped_for;
    }
    if (loss != TRK_DROP_DUPLICATE)
        tell_source_of_drop(input, incoming.header, loss);
}

/* A source that keeps its data until it is confirmed may have to send it after its run has closed here. */
static void admit_raw(struct trk_input *input, const struct trk_header *header, struct trk_bytes payload,
                      struct trk_ticket *ticket)
{
    uint32_t index = trk_sequences_find(&input->sequences, header, TRK_TYPE_RAW);
    struct trk_upstream upstream = follow_source(input, index, header, NULL);
    struct trk_channel_cursor *cursor = &input->channels[index].cursor;
    enum trk_admission admission;
    while ((admission = trk_section_tracker_enter(input->stage->tracker, cursor, input->index, header)) ==
           TRK_ADMISSION_FULL)
        trk_fill_while_waiting(input->stage, &input->waiter);
    struct trk_section_counters *counters =
        admission == TRK_ADMITTED ? cursor->counters : enter_current(input);
    count_upstream(counters, upstream);
    counters->counts.in[TRK_LEVEL_MESSAGES]++;
    counters->counts.passed[TRK_LEVEL_MESSAGES]++;

    if (!input->wants_confirmation && !counters->counts.has_unconfirmed)
        counters->counts.has_unconfirmed = true;

    const struct trk_incoming_fragment incoming = {
        .input = input->index,
        .header = header,
        .message = &input->message,
        .counters = counters,
        .arrival_ns = input->arrival_ns,
        .region = input->socket.region,
        .origin = {ticket, 0},
        .is_of_closed_run = admission == TRK_ADMISSION_STALE,
    };
    if (input->wants_confirmation && !ticket)
        drop_fragments(counters, payload, TRK_DROP_DUPLICATE);
    else if (admission == TRK_ADMISSION_STALE && !ticket)
        drop_stale(input, counters, header, payload);
    else
        admit_fragments(input, incoming, payload, cursor->channel);
    trk_section_counters_release(counters);
}

/* A source that is not in building.sources must not open, hold up or end runs and sections. */
static void drop_unknown_source(struct trk_input *input, const struct trk_header *header,
                                struct trk_bytes payload)
{
    uint32_t index = trk_sequences_find(&input->sequences, header, TRK_TYPE_RAW);
    struct trk_section_counters *counters = enter_current(input);
    count_upstream(counters, follow_source(input, index, header, NULL));
    counters->counts.in[TRK_LEVEL_MESSAGES]++;
    counters->counts.passed[TRK_LEVEL_MESSAGES]++;
    drop_fragments(counters, payload, TRK_DROP_UNKNOWN_SOURCE);
    tell_source_of_drop(input, header, TRK_DROP_UNKNOWN_SOURCE);
    trk_section_counters_release(counters);
    TRK_WARN_SPARINGLY("%s: dropped data of source %u, which is not in building.sources",
                       input->socket.endpoint, header->source_id);
}

static void admit_boundary(struct trk_input *input, const struct trk_header *header, struct trk_bytes payload)
{
    struct trk_boundary_record boundary;
    if (!trk_read_boundary(payload, &boundary)) {
        trk_drop_message(input, TRK_DROP_MALFORMED, "a boundary without its record");
        return;
    }
    if (boundary.kind == TRK_BOUNDARY_STREAM_END)
        tell_source_of_all_drops(input, header);
    if (!trk_builder_expects(input->stage->builder, header->source_id)) {
        input->explained_disconnects += boundary.kind == TRK_BOUNDARY_STREAM_END;
        return;
    }
    uint32_t index = trk_sequences_find(&input->sequences, header, TRK_TYPE_RAW);
    struct trk_upstream upstream = follow_source(input, index, header, &boundary);
    /* The tracker must see the next data, which may show that the boundary was a stray one. */
    input->channels[index].cursor.counters = NULL;
    bool is_for_us = header->pipeline == 0 || header->pipeline == input->stage->state->pipeline->wire_id;
    while (is_for_us && trk_section_tracker_add_boundary(input->stage->tracker, input->index, header,
                                                         &boundary, upstream) == TRK_ADMISSION_FULL)
        trk_fill_while_waiting(input->stage, &input->waiter);
    if (boundary.kind == TRK_BOUNDARY_STREAM_END && input->settings->socket == TRK_INPUT_SUB)
        trk_socket_send_receipt(&input->socket, header, input->sequences.entries[index].received);
}

/* Advances the sequence past a dropped message with a plausible header, so that it is not also counted as
 * lost upstream. */
static void skip_sequence_number(struct trk_input *input, const struct trk_header *header)
{
    if (header->type != TRK_TYPE_RAW)
        return;
    uint32_t index = trk_sequences_find(&input->sequences, header, TRK_TYPE_RAW);
    const struct trk_sequence *sequence = &input->sequences.entries[index];
    if (sequence->heard && sequence->incarnation == header->incarnation && sequence->next == header->sequence)
        trk_sequences_receive(&input->sequences, index, header);
}

void trk_admit_message(struct trk_input *input)
{
    struct trk_header header;
    struct trk_bytes payload;
    struct trk_bytes bytes = trk_message_bytes(&input->message);
    input->bytes += bytes.size;
    enum trk_decode status = trk_message_decode(bytes, &header, &payload);
    struct trk_delivery_record delivery;
    input->wants_confirmation =
        input->socket.confirmed && status == TRK_DECODE_OK && trk_read_delivery(payload, &delivery);
    /* Once the ticket is released below, a message that no event holds is confirmed. */
    struct trk_ticket *ticket =
        input->wants_confirmation ? trk_inbox_admit(&input->inbox, &delivery, input->arrival_ns) : NULL;
    if (status != TRK_DECODE_OK) {
        if (status >= TRK_DECODE_BAD_PAYLOAD_LENGTH) {
            skip_sequence_number(input, &header);
            tell_source_of_drop(input, &header, TRK_DROP_MALFORMED);
        }
        trk_drop_message(input, TRK_DROP_MALFORMED, trk_decode_text(status));
    } else if (header.type == TRK_TYPE_BOUNDARY) {
        admit_boundary(input, &header, payload);
    } else if (header.type != TRK_TYPE_RAW) {
        trk_drop_message(input, TRK_DROP_WRONG_TYPE, "it is neither raw data nor a boundary");
    } else if (header.pipeline != input->stage->state->pipeline->wire_id) {
        skip_sequence_number(input, &header);
        tell_source_of_drop(input, &header, TRK_DROP_WRONG_PIPELINE);
        trk_drop_message(input, TRK_DROP_WRONG_PIPELINE, "it is for another pipeline");
    } else if (!trk_builder_expects(input->stage->builder, header.source_id)) {
        drop_unknown_source(input, &header, payload);
    } else {
        admit_raw(input, &header, payload, ticket);
    }
    trk_ticket_release(ticket);
}
