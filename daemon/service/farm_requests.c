/* Answers the requests of `trackctl farm`. */
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <unistd.h>

#include "daemon/base/log.h"
#include "daemon/engine/engine.h"
#include "daemon/service/farm_state.h"
#include "reco/base/clock.h"

/* Jansson refuses text that is not UTF-8, which a path in a message need not be. */
static json_t *text_json(char *text)
{
    json_t *value = json_string(text);
    for (char *at = text; !value && *at; at++)
        if ((uint8_t)*at >= 0x80)
            *at = '?';
    return value ? value : json_string(text);
}

__attribute__((format(printf, 2, 3))) static void add_fault(json_t *faults, const char *format, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    json_array_append_new(faults, text_json(text));
}

static void add_count(json_t *faults, uint64_t count, const char *what)
{
    if (count > 0)
        add_fault(faults, "%" PRIu64 " %s", count, what);
}

/* Repeats and returned events are part of moving a slot. */
static bool is_loss(enum trk_drop_reason reason)
{
    return reason != TRK_DROP_DUPLICATE && reason != TRK_DROP_RETURNED && reason != TRK_DROP_PRESCALED &&
           reason != TRK_DROP_FILTERED;
}

static json_t *list_faults(const struct trk_farm_node *node)
{
    const struct trk_daemon_stats *stats = &node->stats;
    const struct trk_membership_state state = trk_membership_state(node->membership);
    json_t *faults = json_array();
    if (*state.problem)
        add_fault(faults, "%s", state.problem);
    if (stats->is_stalled)
        add_fault(faults, "a thread has stalled");
    uint32_t unconnected = 0;
    for (uint32_t i = 0; i < stats->input_count; i++)
        if (stats->inputs[i].peers == 0 && unconnected++ == 0)
            add_fault(faults, "no source at %s", stats->inputs[i].endpoint);
    add_count(faults, unconnected > 1 ? unconnected - 1 : 0, "more inputs have no source");
    for (uint32_t i = 0; i < stats->output_count; i++)
        if (stats->outputs[i].readers == 0 &&
            trk_output_is_confirmed(node->settings, &node->settings->outputs[i]))
            add_fault(faults, "no reader at %s", stats->outputs[i].endpoint);
    for (enum trk_drop_reason reason = 0; reason < TRK_KNOWN_DROP_REASONS; reason++)
        if (is_loss(reason) && stats->totals.books.dropped_for[reason] > 0)
            add_fault(faults, "%" PRIu64 " %s dropped as %s", stats->totals.books.dropped_for[reason],
                      trk_level_names[trk_describe_drop(reason)->level], trk_describe_drop(reason)->name);
    add_count(faults, stats->totals.record.upstream_lost, "messages lost upstream");
    add_count(faults, stats->totals.record.incomplete_events, "events incomplete");
    add_count(faults, stats->totals.record.refused_events, "events refused");
    add_count(faults, stats->refused_reloads, "reloads refused");
    return faults;
}

static json_t *describe_node(struct trk_farm_node *node)
{
    const struct trk_daemon_stats *stats = &node->stats;
    node->read_stats(node->context, &node->stats);
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    const uint64_t interval_ns = node->counts[1].uptime_ns - node->counts[0].uptime_ns;
    const double events = (double)(node->counts[1].events - node->counts[0].events);
    return json_pack("{sb so si ss ss so sf sI sI sI so so sb so}", "ok", true, "host", text_json(host),
                     "pid", getpid(), "version", TRACKD_VERSION, "state",
                     trk_daemon_state_names[stats->state], "slots", trk_slots_json(&node->report.held),
                     "events_per_s", interval_ns > 0 ? events * TRK_NS_PER_S / (double)interval_ns : 0,
                     "events", stats->totals.books.passed[TRK_LEVEL_EVENTS], "run", (json_int_t)stats->run,
                     "lumi_section", (json_int_t)stats->lumi_section, "settings_hash",
                     json_sprintf("%016" PRIx64, stats->settings_hash), "conditions_hash",
                     json_sprintf("%016" PRIx64, stats->conditions_hash), "reload_pending",
                     stats->reload_pending, "faults", list_faults(node));
}

static void answer(struct trk_farm_node *node, const json_t *request, bool ok, const char *text)
{
    struct trk_error copy;
    (void)snprintf(copy.text, sizeof copy.text, "%s", text);
    uint32_t run;
    uint32_t lumi_section;
    trk_section_tracker_position(trk_data_path_tracker(node->path), &run, &lumi_section);
    trk_membership_answer(node->membership, request,
                          json_pack("{sb so sI sI}", "ok", ok, "text", text_json(copy.text), "run",
                                    (json_int_t)run, "lumi_section", (json_int_t)lumi_section));
}

struct hashes_text {
    char text[64];
};

static struct hashes_text hashes_of(const struct trk_setup *setup)
{
    const struct trk_result_record hashes = trk_setup_result(setup, TRK_STATUS_OK);
    struct hashes_text words;
    (void)snprintf(words.text, sizeof words.text, "settings %016" PRIx64 ", conditions %016" PRIx64,
                   hashes.settings_hash, hashes.conditions_hash);
    return words;
}

static json_int_t number_in(const json_t *request, const char *name)
{
    return json_integer_value(json_object_get(request, name));
}

bool trk_farm_node_wants_setup(struct trk_farm_node *node)
{
    if (node->current_read || !node->waiting_read)
        return false;
    node->current_read = node->waiting_read;
    node->waiting_read = NULL;
    return true;
}

void trk_farm_node_offer_setup(struct trk_farm_node *node, const struct trk_setup *setup, const char *refusal)
{
    node->offered_setup = setup;
    node->offered_id = number_in(node->current_read, "id");
    if (setup) {
        const struct hashes_text hashes = hashes_of(setup);
        answer(node, node->current_read, true, hashes.text);
    } else {
        trk_log(LOG_ERR, "reload refused, the old configuration stays: %s", refusal);
        answer(node, node->current_read, false, refusal);
    }
    json_decref(node->current_read);
    node->current_read = NULL;
}

void trk_farm_node_forget_setup(struct trk_farm_node *node)
{
    node->offered_setup = NULL;
}

static void switch_setup(struct trk_farm_node *node, const json_t *request)
{
    if (!node->offered_setup || node->offered_id != number_in(request, "id")) {
        answer(node, request, false, "it has not switched, as it has joined or been reloaded meanwhile");
        return;
    }
    struct trk_section_tracker *tracker = trk_data_path_tracker(node->path);
    const uint32_t run = (uint32_t)number_in(request, "run");
    const uint32_t lumi_section = (uint32_t)number_in(request, "lumi_section");
    const bool is_in_time =
        run == 0 ? trk_section_tracker_switch_setup(tracker, node->offered_setup)
                 : trk_section_tracker_switch_setup_at(tracker, node->offered_setup, run, lumi_section);
    const struct hashes_text hashes = hashes_of(node->offered_setup);
    if (is_in_time && run != 0)
        trk_log(LOG_NOTICE, "reloaded: %s, in effect from run %u section %u", hashes.text, run, lumi_section);
    else
        trk_log(LOG_NOTICE, "reloaded: %s, in effect %s", hashes.text,
                is_in_time ? "now" : "from the next section");
    answer(node, request, is_in_time,
           is_in_time ? hashes.text : "it had opened that section already, and switches at the next");
    node->offered_setup = NULL;
    node->reloads++;
}

bool trk_farm_node_serve(struct trk_farm_node *node, json_t *request)
{
    const char *kind = json_string_value(json_object_get(request, "kind"));
    const bool is_for_us = kind && (!json_object_get(request, "node_id") ||
                                    number_in(request, "node_id") == node->settings->node_id);
    const bool drains = is_for_us && strcmp(kind, "drain") == 0;
    if (drains) {
        json_array_append(node->drains, request);
    } else if (is_for_us && strcmp(kind, "status") == 0) {
        trk_membership_answer(node->membership, request, describe_node(node));
    } else if (is_for_us && strcmp(kind, "switch") == 0) {
        switch_setup(node, request);
    } else if (is_for_us && strcmp(kind, "read") == 0 && !node->report.is_leaving && !node->waiting_read) {
        node->waiting_read = json_incref(request);
    } else if (is_for_us) {
        answer(node, request, false,
               strcmp(kind, "read") != 0 ? "it does not know this request"
               : node->report.is_leaving ? "it is draining"
                                         : "another reload is under way");
    }
    json_decref(request);
    return drains;
}
