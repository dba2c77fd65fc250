/* trackctl farm status: every node with its slots, rate, hashes and faults. */
#include <stdlib.h>

#include "tools/trackctl/farm/farm.h"

enum {
    SLOTS_COLUMN = 16
};

int trk_print_slots(const json_t *slots)
{
    int width = json_array_size(slots) == 0 ? printf("none") : 0;
    for (size_t first = 0, last = 0; first < json_array_size(slots); first = ++last) {
        const json_int_t slot = json_integer_value(json_array_get(slots, first));
        while (last + 1 < json_array_size(slots) &&
               json_integer_value(json_array_get(slots, last + 1)) - slot == (json_int_t)(last + 1 - first))
            last++;
        width += printf("%s%lld", first > 0 ? "," : "", slot);
        if (last > first)
            width += printf("-%lld", json_integer_value(json_array_get(slots, last)));
    }
    return width;
}

static void print_node(const json_t *node)
{
    printf("%-5lld %-16s %-10s ", trk_integer_in(node, "node_id"), trk_text_in(node, "host"),
           trk_text_in(node, "state"));
    const int width = trk_print_slots(json_object_get(node, "slots"));
    if (json_object_get(node, "ok"))
        printf("%*s %9.1f %7lld %7lld  %-16s  %-16s  %s", width < SLOTS_COLUMN ? SLOTS_COLUMN - width : 0, "",
               json_number_value(json_object_get(node, "events_per_s")), trk_integer_in(node, "run"),
               trk_integer_in(node, "lumi_section"), trk_text_in(node, "settings_hash"),
               trk_text_in(node, "conditions_hash"), trk_text_in(node, "version"));
    putchar('\n');
    const json_t *faults = json_object_get(node, "faults");
    for (size_t i = 0; i < json_array_size(faults); i++)
        printf("      fault: %s\n", json_string_value(json_array_get(faults, i)));
}

static void print_farm(const json_t *farm)
{
    const json_t *nodes = json_object_get(farm, "nodes");
    printf("%-5s %-16s %-10s %-*s %9s %7s %7s  %-16s  %-16s  %s\n", "node", "host", "state", SLOTS_COLUMN,
           "slots", "events/s", "run", "section", "settings", "conditions", "version");
    for (size_t i = 0; i < json_array_size(nodes); i++)
        print_node(json_array_get(nodes, i));
    printf("farm %s: %zu nodes, %lld slots, %.1f events/s\n", trk_text_in(farm, "name"),
           json_array_size(nodes), trk_integer_in(farm, "slots"),
           json_number_value(json_object_get(farm, "events_per_s")));
    if (json_array_size(json_object_get(farm, "unheld_slots")) > 0) {
        printf("slots that no answering node holds: ");
        trk_print_slots(json_object_get(farm, "unheld_slots"));
        putchar('\n');
    }
    if (json_is_true(json_object_get(farm, "hashes_differ")))
        puts("the nodes' settings or conditions differ");
}

static void describe_silent_node(const struct trk_roster *roster, json_t *node)
{
    const struct trk_member *member = trk_roster_find(roster, trk_integer_in(node, "node_id"));
    json_object_update_new(node, json_pack("{ss so s[s]}", "state", member ? "silent" : "gone", "slots",
                                           member ? trk_slots_json(&member->held) : json_array(), "faults",
                                           "it has not answered"));
}

static bool have_equal(const json_t *node, const json_t *other, const char *name)
{
    return strcmp(trk_text_in(node, name), trk_text_in(other, name)) == 0;
}

/* Takes over the nodes. */
static json_t *describe_farm(const struct trk_farm_client *client, json_t *nodes)
{
    const uint32_t slot_count = trk_roster_agreed_slots(&client->roster);
    struct trk_slot_set unheld = {0};
    for (uint32_t slot = 0; slot < slot_count; slot++)
        trk_slot_set_put(&unheld, slot, true);
    const json_t *first = NULL;
    bool hashes_differ = false;
    bool all_answer = true;
    double events_per_s = 0;
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        json_t *node = json_array_get(nodes, i);
        if (!json_object_get(node, "ok")) {
            describe_silent_node(&client->roster, node);
            all_answer = false;
            continue;
        }
        const json_t *slots = json_object_get(node, "slots");
        for (size_t j = 0; j < json_array_size(slots); j++)
            trk_slot_set_put(&unheld, (uint64_t)json_integer_value(json_array_get(slots, j)), false);
        first = first ? first : node;
        hashes_differ |=
            !have_equal(node, first, "settings_hash") || !have_equal(node, first, "conditions_hash");
        events_per_s += json_number_value(json_object_get(node, "events_per_s"));
    }
    return json_pack("{ss sb si sf so sb so}", "name", client->settings.name, "ok",
                     all_answer && !hashes_differ && trk_slot_set_count(&unheld) == 0, "slots",
                     (int)slot_count, "events_per_s", events_per_s, "unheld_slots", trk_slots_json(&unheld),
                     "hashes_differ", hashes_differ, "nodes", nodes);
}

int trk_farm_status(struct trk_farm_client *client)
{
    json_t *nodes = trk_farm_ask(client, json_pack("{ss}", "kind", "status"), TRK_STATUS_TIMEOUT_S);
    if (!nodes)
        return trk_farm_unavailable(client);
    json_t *farm = describe_farm(client, nodes);
    if (client->json) {
        json_dumpf(farm, stdout, JSON_COMPACT | JSON_REAL_PRECISION(9));
        putchar('\n');
    } else {
        print_farm(farm);
    }
    const bool ok = json_is_true(json_object_get(farm, "ok"));
    json_decref(farm);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
