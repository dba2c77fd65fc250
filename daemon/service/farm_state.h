/* The state shared by farm_node.c, which follows the slots, farm_requests.c and farm_sections.c. */
#pragma once

#include "daemon/farm/membership.h"
#include "daemon/service/farm_node.h"

struct trk_farm_node {
    const struct trk_daemon_settings *settings;
    struct trk_data_path *path;
    struct trk_membership *membership;
    struct trk_node_report report;
    struct trk_slot_set slots; /* that the data path has been told to hold */
    uint64_t started_ns;
    uint64_t handover_deadline_ns;

    trk_stats_reader *read_stats;
    void *context;
    struct trk_daemon_stats stats;
    struct trk_event_count {
        uint64_t uptime_ns, events;
    } counts[2]; /* about a second apart, the later last */

    /* Requests that are under way. */
    json_t *waiting_read, *current_read;
    json_t *drains; /* an array, and their answer */
    json_t *last_answer;
    const struct trk_setup *offered_setup;
    json_int_t offered_id;
    _Atomic uint64_t reloads;

    json_t *
        closed_sections; /* triples of a time, a run and a record, that wait for the readers' confirmations */
    uint64_t sections_checked_ns;
};

/* Returns true for a request to drain. Takes it over. */
bool trk_farm_node_serve(struct trk_farm_node *node, json_t *request);

/* For trk_data_path_watch. */
void trk_farm_node_note_closed(void *context, const struct trk_closed *closed);
/* Saves the sections whose results the readers have confirmed; with `is_last`, the others too. */
void trk_farm_node_save_sections(struct trk_farm_node *node, bool is_last);
