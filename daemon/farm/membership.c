#include "daemon/farm/membership.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/base/log.h"
#include "daemon/base/thread.h"

#define POLL_NS (500 * TRK_NS_PER_MS)
/* When etcd has lost every lease, the first node to be back must not take all slots from the others. */
#define SETTLE_NS (1200 * TRK_NS_PER_MS)
#define HUNG_AFTER_NS (5 * TRK_NS_PER_S)
#define LAST_WRITES_NS (2 * TRK_NS_PER_S)
#define HOUR_S 3600

enum {
    SECTIONS_A_KEY = 64
};

struct trk_membership {
    const struct trk_farm_settings *settings;
    uint32_t node_id;
    struct trk_thread thread;

    /* The thread's own. */
    struct trk_etcd *etcd;
    struct trk_roster roster;
    int64_t lease;
    int64_t joined_revision, served_revision;
    uint64_t joined_ns;
    int64_t history_lease;
    uint64_t history_granted_ns;
    json_t *unsaved;

    pthread_mutex_t lock; /* of what follows */
    struct trk_condition has_news;
    bool must_poll, must_stop;
    struct trk_node_report report;
    struct trk_membership_state state;
    json_t *requests;
    json_t *answers;  /* pairs of a lease and an answer */
    json_t *sections; /* triples of a run, a record and a time */
};

static bool update_roster(struct trk_membership *membership, struct trk_error *error)
{
    struct trk_roster *roster = &membership->roster;
    bool has_changed = roster->version.revision == 0;
    if (!has_changed && trk_etcd_revision(membership->etcd) != roster->version.revision &&
        !trk_etcd_has_changed(membership->etcd, TRK_LIVE_KEYS, &roster->version, &has_changed, error))
        return false;
    return !has_changed || trk_roster_read(roster, membership->etcd, error);
}

static bool keep_lease(struct trk_membership *membership, struct trk_error *error)
{
    const bool had_lease = membership->lease != 0;
    if (had_lease && !trk_etcd_renew(membership->etcd, &membership->lease, error))
        return false;
    if (membership->lease != 0)
        return true;
    if (had_lease)
        trk_log(LOG_WARNING, "farm: this node's lease had run out; joining again");
    membership->roster.version.revision = 0; /* this may be another etcd */
    return trk_etcd_grant(membership->etcd, membership->settings->lease_s, &membership->lease, error);
}

/* NULL if the key is missing, or another process has it. */
static const struct trk_member *own_entry(const struct trk_membership *membership)
{
    const struct trk_member *member = trk_roster_find(&membership->roster, membership->node_id);
    return member && member->lease == membership->lease ? member : NULL;
}

static bool publish_entry(struct trk_membership *membership, const struct trk_node_report *report,
                          struct trk_error *error)
{
    const struct trk_member *old = own_entry(membership);
    if (old ? old->is_leaving == report->is_leaving && trk_slot_sets_equal(&old->held, &report->held)
            : trk_roster_find(&membership->roster, membership->node_id) ||
                  membership->roster.member_count == TRK_MAX_FARM_NODES)
        return true;
    const struct trk_member entry = {membership->node_id, membership->settings->slots,
                                     report->is_leaving,  report->held,
                                     membership->lease,   .modified = old ? old->modified : 0};
    return trk_roster_write_member(&entry, membership->etcd, error) &&
           trk_roster_read(&membership->roster, membership->etcd, error);
}

static bool share_slots(struct trk_membership *membership, struct trk_error *error)
{
    struct trk_roster *roster = &membership->roster;
    const struct trk_member *entry = own_entry(membership);
    if (entry && entry->created != membership->joined_revision) {
        membership->served_revision = membership->joined_revision = entry->created;
        membership->joined_ns = trk_monotonic_ns();
    }
    if (!entry || trk_monotonic_ns() - membership->joined_ns < SETTLE_NS || !trk_roster_share_slots(roster))
        return true;
    roster->version.revision = 0; /* it now differs from what etcd has */
    return trk_roster_write_owners(roster, membership->etcd, error) &&
           trk_roster_read(roster, membership->etcd, error);
}

static json_t *take_all(struct trk_membership *membership, json_t **queue)
{
    TRK_LOCK_SCOPE(&membership->lock);
    json_t *taken = *queue;
    *queue = json_array();
    return taken;
}

/* An answer that cannot be written is dropped, as its client does not wait for long. */
static bool write_answers(struct trk_membership *membership, struct trk_error *error)
{
    json_t *answers = take_all(membership, &membership->answers);
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(answers); i++) {
        const json_t *pair = json_array_get(answers, i);
        const int64_t lease = json_integer_value(json_array_get(pair, 0));
        char key[TRK_ETCD_KEY_CHARS];
        (void)snprintf(key, sizeof key, TRK_ANSWER_KEYS "%u", lease, membership->node_id);
        ok = trk_etcd_put(membership->etcd, key, json_array_get(pair, 1), lease, TRK_ETCD_ALWAYS, error);
    }
    json_decref(answers);
    return ok;
}

/* One lease serves an hour's records. It is replaced with the node's own, as etcd may have lost both. */
static bool keep_history_lease(struct trk_membership *membership, struct trk_error *error)
{
    const uint64_t now_ns = trk_monotonic_ns();
    if (membership->history_lease != 0 && membership->history_granted_ns > membership->joined_ns &&
        now_ns - membership->history_granted_ns < HOUR_S * TRK_NS_PER_S)
        return true;
    membership->history_granted_ns = now_ns;
    return trk_etcd_grant(membership->etcd, (membership->settings->history_h + 1) * HOUR_S,
                          &membership->history_lease, error);
}

static json_int_t run_of(const json_t *sections, size_t index)
{
    return json_integer_value(json_array_get(json_array_get(sections, index), 0));
}

/* Writes one key. Its name comes from its first record, so that trying again makes no second copy. */
static bool write_sections(struct trk_membership *membership, struct trk_error *error)
{
    json_t *unsaved = membership->unsaved;
    if (json_array_size(unsaved) == 0) {
        json_decref(unsaved);
        unsaved = membership->unsaved = take_all(membership, &membership->sections);
    }
    json_t *records = json_array();
    size_t count = 0;
    for (; count < SECTIONS_A_KEY && count < json_array_size(unsaved) &&
           run_of(unsaved, count) == run_of(unsaved, 0);
         count++)
        json_array_append(records, json_array_get(json_array_get(unsaved, count), 1));
    char key[TRK_ETCD_KEY_CHARS];
    (void)snprintf(key, sizeof key, TRK_RUN_KEYS "%lld-%u", (uint32_t)run_of(unsaved, 0),
                   json_integer_value(json_array_get(json_array_get(unsaved, 0), 2)), membership->node_id);
    bool ok = count == 0 || (keep_history_lease(membership, error) &&
                             trk_etcd_put(membership->etcd, key, records, membership->history_lease,
                                          TRK_ETCD_ALWAYS, error));
    while (ok && count-- > 0)
        json_array_remove(unsaved, 0);
    json_decref(records);
    return ok;
}

static void describe_place(const struct trk_membership *membership, struct trk_membership_state *state)
{
    const struct trk_roster *roster = &membership->roster;
    const uint32_t slot_count = trk_roster_agreed_slots(roster);
    const struct trk_member *entry = own_entry(membership);
    state->slots = trk_roster_slots_to_hold(roster, membership->lease, &state->slots);
    state->is_member = entry && entry->slot_count == slot_count;
    state->nodes = roster->member_count;
    state->has_successor = false;
    for (const struct trk_member *other = roster->members; other < roster->members + roster->member_count;
         other++)
        state->has_successor |= other != entry && trk_roster_is_active(roster, other);
    *state->problem = '\0';
    if (!entry && trk_roster_find(roster, membership->node_id))
        (void)snprintf(state->problem, sizeof state->problem,
                       "node_id %u is taken, by another node or by one that died in the last %u s",
                       membership->node_id, membership->settings->lease_s);
    else if (!entry && roster->member_count == TRK_MAX_FARM_NODES)
        (void)snprintf(state->problem, sizeof state->problem, "the farm is full, with %d nodes",
                       TRK_MAX_FARM_NODES);
    else if (entry && !state->is_member)
        (void)snprintf(state->problem, sizeof state->problem,
                       "farm.slots is %u here, but %u on the other nodes", entry->slot_count, slot_count);
}

/* With the lock. Requests from before the node joined were not meant for it. */
static void queue_requests(struct trk_membership *membership)
{
    const json_t *requests = membership->roster.requests;
    for (size_t i = 0; i < json_array_size(requests); i++)
        if (json_integer_value(json_object_get(json_array_get(requests, i), "revision")) >
            membership->served_revision)
            json_array_append_new(membership->requests, json_deep_copy(json_array_get(requests, i)));
    membership->served_revision = membership->roster.version.revision;
}

static void poll_etcd(struct trk_membership *membership, const struct trk_node_report *report)
{
    struct trk_error error;
    const struct trk_membership_state old = trk_membership_state(membership);
    struct trk_membership_state state = old;
    const bool has_roster = keep_lease(membership, &error) && update_roster(membership, &error) &&
                            publish_entry(membership, report, &error) && share_slots(membership, &error);
    if (has_roster)
        describe_place(membership, &state);
    state.reaches_etcd =
        has_roster && write_answers(membership, &error) && write_sections(membership, &error);
    state.failed_polls += !state.reaches_etcd;
    if (!state.reaches_etcd)
        (void)snprintf(state.problem, sizeof state.problem, "%.255s", error.text);
    /* libcurl's messages vary, so a failure is logged when it begins and then once a minute. */
    if (*state.problem && (state.reaches_etcd ? strcmp(state.problem, old.problem) != 0
                                              : old.reaches_etcd || state.failed_polls % 120 == 1))
        TRK_WARN_SPARINGLY("farm: %s; this node keeps the slots that it has", state.problem);
    if (!*state.problem && (*old.problem || state.is_member != old.is_member))
        trk_log(LOG_NOTICE, "farm: node %u is a member of %s", membership->node_id,
                membership->settings->name);
    TRK_LOCK_SCOPE(&membership->lock);
    membership->state = state;
    if (has_roster && own_entry(membership))
        queue_requests(membership);
}

/* False when it is time to stop. */
static bool await_next_poll(struct trk_membership *membership, uint64_t deadline_ns,
                            struct trk_node_report *report)
{
    TRK_LOCK_SCOPE(&membership->lock);
    while (!membership->must_poll && !membership->must_stop && trk_monotonic_ns() < deadline_ns)
        trk_condition_wait_until(&membership->has_news, &membership->lock, deadline_ns);
    membership->must_poll = false;
    *report = membership->report;
    return !membership->must_stop;
}

static void say_goodbye(struct trk_membership *membership)
{
    struct trk_error error;
    const uint64_t deadline_ns = trk_monotonic_ns() + LAST_WRITES_NS;
    bool ok = true;
    while (ok && json_array_size(membership->unsaved) + json_array_size(membership->sections) > 0 &&
           trk_monotonic_ns() < deadline_ns)
        ok = write_sections(membership, &error);
    if (!ok || !write_answers(membership, &error) ||
        !trk_etcd_revoke(membership->etcd, membership->lease, &error))
        trk_log(LOG_WARNING, "farm: %s", error.text);
}

static void *run_membership(void *argument)
{
    struct trk_membership *membership = argument;
    struct trk_node_report report;
    for (uint64_t next_ns = 0; await_next_poll(membership, next_ns, &report);) {
        const uint64_t now_ns = trk_monotonic_ns();
        next_ns = now_ns + POLL_NS;
        if (report.is_ready && now_ns < report.healthy_ns + HUNG_AFTER_NS)
            poll_etcd(membership, &report);
    }
    if (trk_membership_state(membership).reaches_etcd)
        say_goodbye(membership);
    return NULL;
}

struct trk_membership *trk_membership_start(const struct trk_farm_settings *settings, uint32_t node_id,
                                            struct trk_error *error)
{
    struct trk_membership *membership = trk_allocate(sizeof *membership, "the farm's roster", error);
    if (!membership)
        return NULL;
    membership->settings = settings;
    membership->node_id = node_id;
    membership->requests = json_array();
    membership->answers = json_array();
    membership->sections = json_array();
    trk_mutex_init(&membership->lock);
    trk_condition_init(&membership->has_news, false);
    membership->etcd = trk_etcd_open(settings, error);
    if (membership->etcd && trk_thread_start(&membership->thread, "farm", run_membership, membership, error))
        return membership;
    trk_membership_stop(membership);
    return NULL;
}

void trk_membership_stop(struct trk_membership *membership)
{
    if (!membership)
        return;
    pthread_mutex_lock(&membership->lock);
    membership->must_stop = true;
    pthread_mutex_unlock(&membership->lock);
    trk_condition_notify(&membership->has_news);
    trk_thread_join(&membership->thread);
    trk_etcd_close(membership->etcd);
    json_decref(membership->roster.requests);
    json_decref(membership->requests);
    json_decref(membership->answers);
    json_decref(membership->sections);
    json_decref(membership->unsaved);
    free(membership);
}

void trk_membership_report(struct trk_membership *membership, const struct trk_node_report *report)
{
    TRK_LOCK_SCOPE(&membership->lock);
    const struct trk_node_report *old = &membership->report;
    membership->must_poll |= old->is_ready != report->is_ready || old->is_leaving != report->is_leaving ||
                             !trk_slot_sets_equal(&old->held, &report->held);
    membership->report = *report;
    if (membership->must_poll)
        trk_condition_notify(&membership->has_news);
}

struct trk_membership_state trk_membership_state(struct trk_membership *membership)
{
    TRK_LOCK_SCOPE(&membership->lock);
    return membership->state;
}

json_t *trk_membership_next_request(struct trk_membership *membership)
{
    TRK_LOCK_SCOPE(&membership->lock);
    json_t *request = json_incref(json_array_get(membership->requests, 0));
    json_array_remove(membership->requests, 0);
    return request;
}

void trk_membership_answer(struct trk_membership *membership, const json_t *request, json_t *answer)
{
    TRK_LOCK_SCOPE(&membership->lock);
    json_array_append_new(membership->answers,
                          json_pack("[Io]", json_integer_value(json_object_get(request, "lease")), answer));
    membership->must_poll = true;
    trk_condition_notify(&membership->has_news);
}

void trk_membership_save_section(struct trk_membership *membership, uint32_t run, json_t *record)
{
    TRK_LOCK_SCOPE(&membership->lock);
    if (json_array_size(membership->sections) == TRK_MAX_UNSAVED_SECTIONS)
        json_array_remove(membership->sections, 0);
    json_array_append_new(membership->sections,
                          json_pack("[IoI]", (json_int_t)run, record, (json_int_t)trk_wall_ns()));
}
