/* trackctl farm reload. Every node first reads its files. They switch only if all have accepted theirs, with
 * the same hashes, and none has reached the section yet. */
#include <stdlib.h>
#include <sysexits.h>

#include "reco/base/clock.h"
#include "tools/trackctl/farm/farm.h"

enum {
    READ_TIMEOUT_S = 70,
    SWITCH_TIMEOUT_S = 10,
    SECTIONS_AHEAD = 2, /* the next one may open at any moment */
};

/* Names each node that has refused or is silent, and returns how many those are. */
static size_t report_failures(const json_t *nodes)
{
    size_t failures = 0;
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        if (!json_is_true(json_object_get(node, "ok")))
            failures += (size_t)trk_complain("farm", 1, "node %lld: %s", trk_integer_in(node, "node_id"),
                                             json_object_get(node, "ok") ? trk_text_in(node, "text")
                                                                         : "it has not answered");
    }
    return failures;
}

static bool have_same_hashes(const json_t *nodes)
{
    const json_t *first = json_array_get(nodes, 0);
    for (size_t i = 1; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        if (strcmp(trk_text_in(node, "text"), trk_text_in(first, "text")) != 0)
            return trk_complain("farm", false, "node %lld has read %s, but node %lld %s",
                                trk_integer_in(first, "node_id"), trk_text_in(first, "text"),
                                trk_integer_in(node, "node_id"), trk_text_in(node, "text"));
    }
    return true;
}

struct position {
    json_int_t run, section;
};

static bool is_before(struct position a, struct position b)
{
    return a.run != b.run ? a.run < b.run : a.section < b.section;
}

/* Run 0 means at once. */
static bool choose_start(const struct trk_farm_client *client, const json_t *nodes, struct position *start)
{
    struct position furthest = {0};
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        const struct position position = {trk_integer_in(node, "run"), trk_integer_in(node, "lumi_section")};
        furthest = is_before(furthest, position) ? position : furthest;
    }
    start->run = client->run != TRK_NOT_GIVEN ? (json_int_t)client->run : furthest.run;
    start->section = client->section != TRK_NOT_GIVEN ? (json_int_t)client->section
                     : start->run == furthest.run     ? furthest.section + SECTIONS_AHEAD
                                                      : 0;
    if (start->run == 0)
        return client->section == TRK_NOT_GIVEN ||
               trk_complain("farm", false, "no run is open, so --section needs --run");
    return is_before(furthest, *start) ||
           trk_complain("farm", false, "the farm has already reached run %lld section %lld", furthest.run,
                        furthest.section);
}

static int switch_nodes(struct trk_farm_client *client, json_int_t id, struct position start,
                        const char *hashes)
{
    json_t *request = json_pack("{ss sI sI sI}", "kind", "switch", "id", id, "run", start.run, "lumi_section",
                                start.section);
    json_t *nodes = trk_farm_ask(client, request, SWITCH_TIMEOUT_S);
    if (!nodes)
        return trk_complain("farm", EX_UNAVAILABLE, "%s; some nodes may have switched", client->error.text);
    const size_t failures = report_failures(nodes);
    printf("reloaded %zu of %zu nodes: %s, ", json_array_size(nodes) - failures, json_array_size(nodes),
           hashes);
    if (start.run == 0)
        puts("in effect now");
    else
        printf("in effect from run %lld section %lld\n", start.run, start.section);
    json_decref(nodes);
    return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

int trk_farm_reload(struct trk_farm_client *client)
{
    const json_int_t id = (json_int_t)trk_wall_ns();
    json_t *nodes = trk_farm_ask(client, json_pack("{ss sI}", "kind", "read", "id", id), READ_TIMEOUT_S);
    if (!nodes)
        return trk_farm_unavailable(client);
    struct position start;
    int exit_code =
        report_failures(nodes) == 0 && have_same_hashes(nodes) && choose_start(client, nodes, &start)
            ? switch_nodes(client, id, start, trk_text_in(json_array_get(nodes, 0), "text"))
            : trk_complain("farm", EX_CONFIG, "reload refused, the old configuration stays on every node");
    json_decref(nodes);
    return exit_code;
}
