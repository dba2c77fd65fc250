/* Requests travel through etcd, so nodes need no port of their own for them, and an idle farm writes nothing.
 */
#include <stdlib.h>
#include <sysexits.h>

#include "daemon/base/thread.h"
#include "tools/trackctl/farm/farm.h"

#define POLL_NS (100 * TRK_NS_PER_MS)

enum {
    LEASE_S = 10 /* a request does not outlive its client for longer */
};

int trk_farm_unavailable(const struct trk_farm_client *client)
{
    return trk_complain("farm", EX_UNAVAILABLE, "%s", client->error.text);
}

/* Text from a node must not steer the terminal. */
static void blank_control_characters(json_t *value)
{
    char *text = json_is_string(value) ? strdup(json_string_value(value)) : NULL;
    for (char *at = text; at && *at; at++)
        if ((uint8_t)*at < ' ' || *at == 0x7F)
            *at = ' ';
    json_string_set(value, text);
    free(text);
    for (size_t i = 0; i < json_array_size(value); i++)
        blank_control_characters(json_array_get(value, i));
    for (void *member = json_object_iter(value); member; member = json_object_iter_next(value, member))
        blank_control_characters(json_object_iter_value(member));
}

static void take_answer(void *nodes, const struct trk_etcd_entry *entry)
{
    blank_control_characters(entry->value);
    for (size_t i = 0; i < json_array_size(nodes); i++)
        if (trk_integer_in(json_array_get(nodes, i), "node_id") == strtoll(entry->key, NULL, 10))
            json_object_update_missing(json_array_get(nodes, i), entry->value);
}

static json_t *list_addressees(const struct trk_roster *roster, const json_t *request)
{
    json_t *nodes = json_array();
    for (const struct trk_member *member = roster->members; member < roster->members + roster->member_count;
         member++)
        if (!json_object_get(request, "node_id") || trk_integer_in(request, "node_id") == member->node_id)
            json_array_append_new(nodes, json_pack("{sI}", "node_id", (json_int_t)member->node_id));
    return nodes;
}

static bool awaits_any(const struct trk_roster *roster, const json_t *nodes)
{
    for (size_t i = 0; i < json_array_size(nodes); i++)
        if (!json_object_get(json_array_get(nodes, i), "ok") &&
            trk_roster_find(roster, trk_integer_in(json_array_get(nodes, i), "node_id")))
            return true;
    return false;
}

/* A node answers before it leaves, so the roster is read first. */
static bool collect_answers(struct trk_farm_client *client, int64_t *lease, json_t *nodes, double timeout_s)
{
    const uint64_t deadline_ns = trk_monotonic_ns() + (uint64_t)(timeout_s * TRK_NS_PER_S);
    struct trk_error *error = &client->error;
    struct trk_etcd_version version;
    char prefix[TRK_ETCD_KEY_CHARS];
    (void)snprintf(prefix, sizeof prefix, TRK_ANSWER_KEYS, *lease);
    while (awaits_any(&client->roster, nodes) && trk_monotonic_ns() < deadline_ns) {
        trk_sleep_ns(POLL_NS);
        if (!trk_etcd_renew(client->etcd, lease, error) ||
            !trk_roster_read(&client->roster, client->etcd, error) ||
            !trk_etcd_read(client->etcd, prefix, take_answer, nodes, &version, error))
            return false;
        if (*lease == 0)
            return trk_fail(error, "the request has expired in etcd");
    }
    return true;
}

json_t *trk_farm_ask(struct trk_farm_client *client, json_t *request, double timeout_s)
{
    json_t *nodes = list_addressees(&client->roster, request);
    int64_t lease = 0;
    char key[TRK_ETCD_KEY_CHARS];
    bool ok = trk_etcd_grant(client->etcd, LEASE_S, &lease, &client->error);
    (void)snprintf(key, sizeof key, TRK_REQUEST_KEY, lease);
    ok = ok && trk_etcd_put(client->etcd, key, request, lease, TRK_ETCD_ALWAYS, &client->error) &&
         collect_answers(client, &lease, nodes, client->timeout_s > 0 ? client->timeout_s : timeout_s);
    json_decref(request);
    if (ok) {
        trk_etcd_revoke(client->etcd, lease, &client->error); /* or it expires */
        return nodes;
    }
    json_decref(nodes);
    return NULL;
}
