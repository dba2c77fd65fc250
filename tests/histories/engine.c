/* Takes the place of the batcher and all behind it; the linker sends the inputs' calls here. */
#include <stdarg.h>

#include "tests/histories/world.h"

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming): the
// linker's names
struct trk_reservation __wrap_trk_batcher_reserve(struct node *node,
                                                  const struct trk_event_metadata *metadata, uint64_t bytes,
                                                  const struct trk_waiter *waiter);
void __wrap_trk_batcher_commit(struct node *node, struct trk_reservation reservation);
bool __wrap_trk_batcher_is_idle(struct node *node, bool *has_free);
uint8_t *__wrap_trk_dump_writer_reserve(void);
void __wrap_trk_dump_writer_keep_message(void);
void __wrap_trk_sleep_ns(void);
void __wrap_trk_log_limited(void *limit, int priority, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

struct trk_reservation __wrap_trk_batcher_reserve(struct node *node,
                                                  const struct trk_event_metadata *metadata, uint64_t bytes,
                                                  const struct trk_waiter *waiter)
{
    (void)waiter;
    struct job *job = calloc(1, sizeof *job + bytes);
    job->entry.metadata = *metadata;
    job->bytes = bytes;
    job->due_ns = world.now_ns + below(60) * MS;
    STAILQ_INSERT_TAIL(&node->jobs, job, in_queue);
    return (struct trk_reservation){.entry = &job->entry, .room = job->body};
}

void __wrap_trk_batcher_commit(struct node *node, struct trk_reservation reservation)
{
    (void)node, (void)reservation;
}

bool __wrap_trk_batcher_is_idle(struct node *node, bool *has_free)
{
    *has_free = true;
    return STAILQ_EMPTY(&node->jobs);
}

uint8_t *__wrap_trk_dump_writer_reserve(void)
{
    return NULL;
}

void __wrap_trk_dump_writer_keep_message(void)
{
}

void __wrap_trk_sleep_ns(void)
{
}

void __wrap_trk_log_limited(void *limit, int priority, const char *format, ...)
{
    (void)limit, (void)priority;
    char line[256];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    TELL("log: %s", line);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)

/* Returns the number of fragments. */
static uint64_t check_body(const struct job *job)
{
    const struct trk_event_metadata *event = &job->entry.metadata;
    const struct tag *tags = (const struct tag *)job->body;
    const uint64_t count = job->bytes / sizeof *tags;
    for (uint64_t i = 0; i < count; i++) {
        EXPECT(tags[i].run == event->run && tags[i].event == event->number,
               "event %" PRIu64 " has another's fragment", event->number);
        EXPECT(i == 0 || tags[i - 1].source * 2 + tags[i - 1].part < tags[i].source * 2 + tags[i].part,
               "event %" PRIu64 " has a fragment twice, or out of order", event->number);
    }
    const uint32_t whole =
        world.part_count * (world.settings.building.source_count > 0 ? world.source_count : 1);
    EXPECT(job->entry.refusal || (count < whole) == (event->flags == TRK_EVENT_INCOMPLETE),
           "event %" PRIu64 " has the wrong flag", event->number);
    return count;
}

static void publish(struct node *node, const struct job *job)
{
    const struct trk_event_metadata *event = &job->entry.metadata;
    const struct trk_result_record result = {.status = job->entry.refusal};
    uint8_t room[128];
    struct trk_writer writer = {room, sizeof room, 0};
    trk_write_event(&writer, &(struct trk_event_record){event->number, 0, 0, 1, event->flags},
                    (struct trk_bytes){0});
    trk_write_section(&writer, TRK_SECTION_RESULT, sizeof result, 1, &result);
    if (world.is_confirmed)
        send_message(&node->output, (struct trk_header){TRK_TYPE_RESULTS, .run = event->run},
                     (struct trk_bytes){room, writer.size}, job->entry.origins);
    else
        note_result(event->run, event->number, event->flags, result.status);
    node->results++;
    node->fragments_in_results += check_body(job);
    event->counters->counts.passed[TRK_LEVEL_EVENTS]++;
    trk_section_counters_release(event->counters);
}

void run_jobs(struct node *node, uint64_t until_ns)
{
    for (struct job *job; (job = STAILQ_FIRST(&node->jobs)) && job->due_ns <= until_ns; free(job)) {
        STAILQ_REMOVE_HEAD(&node->jobs, in_queue);
        if (job->entry.metadata.number == world.deadly_event && !job->entry.refusal &&
            node->state != NODE_DYING) {
            TELL("event %u kills node %td", world.deadly_event, node - world.nodes);
            node->state = NODE_DYING;
        }
        if (node->state != NODE_DYING) {
            publish(node, job);
            continue;
        }
        trk_origins_fail(job->entry.origins);
        trk_origins_release(job->entry.origins);
        trk_drop_event(&job->entry.metadata, TRK_DROP_SHUTDOWN);
    }
}
