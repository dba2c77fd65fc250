#include "daemon/output/output.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/base/log.h"
#include "daemon/base/thread.h"
#include "daemon/engine/engine.h"
#include "daemon/output/sender.h"

#define HEARTBEAT_NS TRK_NS_PER_S

enum {
    MAX_BATCHES = 1024, /* the largest batch.pool */
    MAX_CLOSED = 64,
};

/* Bits of a batch entry's delivery status. */
enum {
    DELIVERED = 1 << TRK_SENT,
    UNDELIVERED_SHUTDOWN = 1 << TRK_NOT_SENT_SHUTDOWN,
};

struct trk_output {
    struct trk_path_state *state;
    struct trk_section_tracker *tracker;
    uint32_t index;
    uint32_t products;
    uint32_t group_size;
    uint32_t group_rank;
    struct trk_sender sender;
    struct trk_buffer selected;
    uint8_t tail_room[sizeof(struct trk_section_header) + TRK_MAX_SOURCES * sizeof(uint32_t) +
                      TRK_MAX_USER_BYTES];
    uint64_t next_heartbeat_ns;
    struct trk_thread thread;
    _Atomic uint64_t events;
    _Atomic uint64_t dropped_events;
    _Atomic bool finished;

    pthread_mutex_t lock; /* of what follows; the rings count what has been put and taken */
    struct trk_condition has_work;
    bool finishing;
    uint64_t batches_put, batches_taken;
    uint64_t closed_put, closed_taken;
    struct trk_finished_batch *batches[MAX_BATCHES];
    struct trk_closed closed[MAX_CLOSED];
};

/* Counts each event as passed on or dropped, and recycles the batch. */
static void count_delivered(struct trk_path_state *state, struct trk_finished_batch *finished)
{
    uint64_t now_ns = trk_monotonic_ns();
    for (uint32_t i = 0; i < finished->batch->event_count; i++) {
        const struct trk_batch_entry *entry = &finished->entries[i];
        struct trk_section_counts *counts = &entry->metadata.counters->counts;
        /* A stalled monitor must not turn an event that was delivered into a loss. */
        uint32_t delivery = entry->delivery ? entry->delivery : entry->best_effort_delivery;
        if (delivery == DELIVERED) {
            counts->passed[TRK_LEVEL_EVENTS]++;
            trk_histogram_add(&state->latency, now_ns - entry->metadata.arrival_ns);
        } else if (delivery == 0) {
            counts->dropped_for[entry->was_filtered ? TRK_DROP_FILTERED : TRK_DROP_PRESCALED]++;
        } else {
            counts->dropped_for[delivery & UNDELIVERED_SHUTDOWN ? TRK_DROP_SHUTDOWN : TRK_DROP_OUTPUT_FULL]++;
        }
        trk_origins_release(entry->origins);
        trk_section_counters_release(entry->metadata.counters);
    }
    finished->release(finished->pool, finished->item);
}

static struct trk_bytes written(const struct trk_writer *writer)
{
    return (struct trk_bytes){writer->data, writer->size};
}

static void write_missing_sources(struct trk_writer *writer, const struct trk_building_settings *building,
                                  const struct trk_event_metadata *metadata)
{
    uint32_t ids[TRK_MAX_SOURCES];
    uint32_t count = 0;
    for (uint32_t i = 0; (metadata->flags & TRK_EVENT_INCOMPLETE) && i < TRK_MAX_SOURCES; i++)
        if (metadata->missing[i / 64] >> i % 64 & 1)
            ids[count++] = building->source_count > 0 ? building->sources[i] : metadata->source_id;
    if (count > 0)
        trk_write_section(writer, TRK_SECTION_MISSING_SOURCES, sizeof *ids, count, ids);
}

void trk_write_user_sections(struct trk_writer *writer, struct trk_bytes raw)
{
    for (struct trk_section section; trk_next_section(&raw, &section) == TRK_DECODE_OK;)
        if (section.type >= TRK_FIRST_USER_SECTION)
            trk_write_section(writer, section.type, section.record_bytes, section.record_count,
                              section.records);
}

/* Results go last, so that a reader who has them also has the event's other products. */
static enum trk_delivery send_event(struct trk_output *output, const struct trk_finished_batch *finished,
                                    uint32_t index, struct trk_bytes results)
{
    const struct trk_batch_entry *entry = &finished->entries[index];
    const struct trk_event_metadata *metadata = &entry->metadata;
    uint8_t head_room[128];

    struct trk_writer head = {head_room, sizeof head_room, 0};
    struct trk_writer tail = {output->tail_room, sizeof output->tail_room, 0};
    trk_write_event(
        &head, &(struct trk_event_record){metadata->number, metadata->timestamp_ns, 0, 1, metadata->flags},
        (struct trk_bytes){0});
    if (entry->refusal) {
        struct trk_result_record result = trk_setup_result(finished->setup, entry->refusal);
        trk_write_section(&head, TRK_SECTION_RESULT, sizeof result, 1, &result);
    }
    write_missing_sources(&tail, &output->state->settings->building, metadata);

    enum trk_delivery worst = TRK_SENT;
    for (uint32_t product = TRK_MAX_PRODUCTS; product-- > 0;) {
        if (!(output->products >> product & 1))
            continue;
        struct trk_bytes body = product == 0 ? results : finished->batch->events[index].products[product];
        if (entry->refusal)
            body = (struct trk_bytes){0};
        else if (product == 0)
            trk_write_user_sections(&tail, trk_batch_raw(finished->batch, index));
        struct trk_outgoing outgoing = {product,
                                        metadata->run,
                                        metadata->lumi_section,
                                        .head = written(&head),
                                        .body = body,
                                        .tail = written(&tail),
                                        .origins = entry->origins,
                                        .is_body_temporary =
                                            body.size > 0 && body.data == output->selected.data};
        enum trk_delivery status = trk_sender_send(&output->sender, &outgoing);
        worst = status > worst ? status : worst;
    }
    return worst;
}

/* An event that comes again must meet the same reader, who alone knows that it is a repeat. So a confirmed
 * group shares events by their numbers, scrambled because those come in strides. */
static bool takes_event(struct trk_output *output, const struct trk_finished_batch *finished, uint32_t index,
                        uint32_t prescale)
{
    uint64_t ordinal = finished->first_ordinal + index;
    if (output->state->settings->delivery == TRK_DELIVERY_CONFIRMED && output->group_size > 1)
        ordinal = finished->entries[index].metadata.number * UINT64_C(0x9E3779B97F4A7C15) >> 32;
    return ordinal % output->group_size == output->group_rank && ordinal / output->group_size % prescale == 0;
}

/* False if the filter holds the event back. */
static bool select_results(struct trk_output *output, const struct trk_selection *selection,
                           struct trk_finished_batch *finished, uint32_t index, struct trk_bytes *results)
{
    const struct trk_batch_event *event = &finished->batch->events[index];
    *results = event->products[0];
    if (!trk_selection_cuts(selection) || finished->entries[index].refusal || event->status != TRK_STATUS_OK)
        return true;
    const enum trk_selected selected = output->state->pipeline->select(
        selection, trk_batch_raw(finished->batch, index), *results, &output->selected);
    if (selected == TRK_SELECTED)
        *results = trk_buffer_bytes(&output->selected);
    if (selected == TRK_FILTERED)
        finished->entries[index].was_filtered = true;
    return selected != TRK_FILTERED;
}

static void send_batch(struct trk_output *output, struct trk_finished_batch *finished)
{
    const struct trk_output_settings *settings =
        (const struct trk_output_settings *)trk_setup_attachment(finished->setup) + output->index;
    for (uint32_t i = 0; i < finished->batch->event_count; i++) {
        struct trk_bytes results;
        if (!takes_event(output, finished, i, settings->prescale) ||
            !select_results(output, &settings->select, finished, i, &results))
            continue;
        enum trk_delivery status = send_event(output, finished, i, results);
        struct trk_batch_entry *entry = &finished->entries[i];
        struct trk_section_counts *counts = &entry->metadata.counters->counts;
        if (trk_sender_is_best_effort(&output->sender))
            entry->best_effort_delivery |= 1U << status;
        else
            entry->delivery |= 1U << status;
        if (status == TRK_SENT) {
            counts->output_sent[output->index]++;
            output->events++;
        } else {
            counts->output_dropped[output->index]++;
            output->dropped_events++;
        }
        if (status == TRK_NOT_SENT_FULL)
            TRK_WARN_SPARINGLY("%s: dropping results, as its reader is slow or absent",
                               output->sender.settings->endpoint);
    }
    trk_sender_flush(&output->sender);
    if (--finished->outputs_left == 0)
        count_delivered(output->state, finished);
}

static void send_boundary(struct trk_output *output, struct trk_boundary_record boundary, uint32_t run,
                          uint32_t lumi_section)
{
    uint8_t room[TRK_NOTICE_BYTES];
    struct trk_writer payload = {room, sizeof room, 0};
    boundary.next_sequence = output->sender.sequences[TRK_TOPIC_RESULTS];
    trk_write_boundary(&payload, &boundary);
    bool never_wait = boundary.kind == TRK_BOUNDARY_HEARTBEAT;
    const struct trk_outgoing outgoing = {TRK_TOPIC_BOUNDARIES, run, lumi_section, never_wait,
                                          .head = written(&payload)};
    for (uint64_t left = trk_sender_copies_for_all(&output->sender); left > 0; left--)
        trk_sender_send(&output->sender, &outgoing);
}

static void write_yield(struct trk_writer *writer, const struct trk_section_yield *yield,
                        const struct trk_sums_kind *sums)
{
    const uint64_t offset_ns = yield->first_arrival_ns > 0 ? trk_wall_ns() - trk_monotonic_ns() : 0;
    const struct trk_period_record period = {yield->first_arrival_ns + offset_ns,
                                             yield->last_arrival_ns + offset_ns};
    trk_write_section(writer, TRK_SECTION_PERIOD, sizeof period, 1, &period);
    if (sums)
        trk_write_section(writer, sums->section_type, sums->bytes, 1, yield->sums);
}

static void send_closed(struct trk_output *output, const struct trk_closed *closed)
{
    if (closed->is_run) {
        struct trk_boundary_record end = {.kind = TRK_BOUNDARY_RUN_END,
                                          .flags = closed->aborted ? TRK_BOUNDARY_ABORTED : 0};
        send_boundary(output, end, closed->run, closed->lumi_section);
        return;
    }
    uint8_t room[TRK_NOTICE_BYTES];
    struct trk_writer payload = {room, sizeof room, 0};
    struct trk_full_summary summary = closed->summary;
    summary.record.output_sent = closed->output_sent[output->index];
    summary.record.output_dropped = closed->output_dropped[output->index];
    trk_write_full_summary(&payload, &summary);
    write_yield(&payload, &closed->yield, output->state->pipeline->sums);
    trk_sender_send(&output->sender, &(struct trk_outgoing){TRK_TOPIC_SUMMARIES, closed->run,
                                                            closed->lumi_section, .head = written(&payload)});
}

/* A heartbeat confirms a new subscription, names the current run, and lets readers detect lost final results.
 * PUSH has none, because it would reach only one reader. */
static void send_heartbeat(struct trk_output *output)
{
    struct trk_sender *sender = &output->sender;
    trk_sender_poll(sender, 0);
    if (sender->settings->socket != TRK_OUTPUT_PUB ||
        (!sender->has_new_subscriber && sender->heartbeat_ns < output->next_heartbeat_ns))
        return;
    sender->has_new_subscriber = false;
    output->next_heartbeat_ns = sender->heartbeat_ns + HEARTBEAT_NS;
    uint32_t run;
    uint32_t lumi_section;
    trk_section_tracker_position(output->tracker, &run, &lumi_section);
    send_boundary(output, (struct trk_boundary_record){.kind = TRK_BOUNDARY_HEARTBEAT}, run, lumi_section);
}

/* False when there will be no more. An entry stays in its ring while it is being sent. */
static bool send_next(struct trk_output *output)
{
    const uint64_t wait_ms = trk_sender_flush(&output->sender) ? 1 : TRK_SOCKET_WAIT_MS;
    pthread_mutex_lock(&output->lock);
    if (output->batches_taken == output->batches_put && output->closed_taken == output->closed_put &&
        !output->finishing)
        trk_condition_wait_until(&output->has_work, &output->lock,
                                 trk_monotonic_ns() + wait_ms * TRK_NS_PER_MS);
    struct trk_finished_batch *finished = output->batches_taken < output->batches_put
                                              ? output->batches[output->batches_taken++ % MAX_BATCHES]
                                              : NULL;
    const struct trk_closed *closed =
        output->closed_taken < output->closed_put ? &output->closed[output->closed_taken % MAX_CLOSED] : NULL;
    bool finishing = output->finishing;
    pthread_mutex_unlock(&output->lock);

    send_heartbeat(output);
    if (closed) {
        send_closed(output, closed);
        pthread_mutex_lock(&output->lock);
        output->closed_taken++;
        pthread_mutex_unlock(&output->lock);
    }
    if (finished)
        send_batch(output, finished);
    return finished || closed || !finishing;
}

static void *run_output(void *argument)
{
    struct trk_output *output = argument;
    while (send_next(output)) {
    }
    send_boundary(output, (struct trk_boundary_record){.kind = TRK_BOUNDARY_STREAM_END}, 0, 0);
    trk_sender_close(&output->sender);
    trk_buffer_free(&output->selected);
    output->sender.heartbeat_ns = UINT64_MAX;
    output->finished = true;
    return NULL;
}

static void join_group(struct trk_output *output, const struct trk_daemon_settings *settings)
{
    const char *group = settings->outputs[output->index].group;
    for (uint32_t i = 0; i < settings->output_count; i++)
        if (i == output->index || (*group && strcmp(group, settings->outputs[i].group) == 0)) {
            output->group_rank += i < output->index;
            output->group_size++;
        }
}

bool trk_output_start(struct trk_output **output, struct trk_path_state *state, struct trk_context *context,
                      struct trk_section_tracker *tracker, uint32_t index, struct trk_error *error)
{
    const struct trk_output_settings *settings = &state->settings->outputs[index];
    struct trk_output *made = *output = calloc(1, sizeof *made);
    if (!made)
        return trk_fail(error, "no memory for an output");
    made->state = state;
    made->tracker = tracker;
    made->index = index;
    made->products = trk_output_products(settings, state->pipeline);
    join_group(made, state->settings);
    trk_mutex_init(&made->lock);
    trk_condition_init(&made->has_work, state->settings->busy_poll);
    return trk_sender_open(&made->sender, state, context, settings, error) &&
           trk_thread_start(&made->thread, "output", run_output, made, error);
}

bool trk_output_finish(struct trk_output *output)
{
    TRK_LOCK_SCOPE(&output->lock);
    output->finishing = true;
    trk_condition_notify(&output->has_work);
    return output->finished;
}

void trk_output_join(struct trk_output *output)
{
    if (!output)
        return;
    trk_output_finish(output);
    trk_thread_join(&output->thread);
    trk_transmitter_close(&output->sender.transmitter);
}

void trk_output_queue_batch(struct trk_output *output, struct trk_finished_batch *finished)
{
    pthread_mutex_lock(&output->lock);
    output->batches[output->batches_put++ % MAX_BATCHES] = finished;
    pthread_mutex_unlock(&output->lock);
    trk_condition_notify(&output->has_work);
}

bool trk_output_can_take_closed(struct trk_output *output)
{
    TRK_LOCK_SCOPE(&output->lock);
    return output->closed_put - output->closed_taken < MAX_CLOSED;
}

void trk_output_queue_closed(struct trk_output *output, const struct trk_closed *closed)
{
    pthread_mutex_lock(&output->lock);
    output->closed[output->closed_put++ % MAX_CLOSED] = *closed;
    pthread_mutex_unlock(&output->lock);
    trk_condition_notify(&output->has_work);
}

uint64_t trk_output_heartbeat_ns(const struct trk_output *output)
{
    return output->sender.heartbeat_ns;
}

void trk_output_read_stats(const struct trk_output *output, struct trk_daemon_stats *stats)
{
    stats->outputs[stats->output_count++] = (struct trk_output_stats){
        .endpoint = output->sender.settings->endpoint,
        .readers = output->sender.transmitter.socket.peers,
        .unheard_events = output->sender.unheard_results,
        .events = output->events,
        .bytes = output->sender.sent_bytes,
        .dropped_events = output->dropped_events,
        .undelivered_events = output->sender.undelivered_results,
        .queued_bytes = output->sender.transmitter.frames.bytes,
        .blocked_ns = output->sender.blocked_ns,
    };
}
