#include "daemon/farm/roster.h"

#include <stdlib.h>

#define NODE_KEYS "nodes/"
#define OWNERS_KEY "slots"
#define REQUEST_KEYS "requests/"

static bool is_up_to(const json_t *number, json_int_t highest)
{
    return json_is_integer(number) && json_integer_value(number) >= 0 &&
           json_integer_value(number) <= highest;
}

static void read_member(struct trk_roster *roster, const struct trk_etcd_entry *entry)
{
    const json_t *slot_count = json_object_get(entry->value, "slots");
    const json_t *held = json_object_get(entry->value, "held");
    if (roster->member_count == TRK_MAX_FARM_NODES || !is_up_to(slot_count, TRK_MAX_FARM_SLOTS) ||
        entry->lease == 0)
        return;
    struct trk_member *member = &roster->members[roster->member_count++];
    *member = (struct trk_member){
        .node_id = (uint32_t)strtoul(entry->key + strlen(NODE_KEYS), NULL, 10),
        .slot_count = (uint32_t)json_integer_value(slot_count),
        .is_leaving = json_is_true(json_object_get(entry->value, "leaving")),
        .lease = entry->lease,
        .created = entry->created,
        .modified = entry->modified,
    };
    for (size_t i = 0; i < json_array_size(held); i++)
        trk_slot_set_put(&member->held, (uint64_t)json_integer_value(json_array_get(held, i)), true);
}

static void read_owners(struct trk_roster *roster, const struct trk_etcd_entry *entry)
{
    const size_t count = json_array_size(entry->value);
    roster->owners_modified = entry->modified;
    roster->slot_count = count <= TRK_MAX_FARM_SLOTS ? (uint32_t)count : 0;
    for (uint32_t slot = 0; slot < roster->slot_count; slot++) {
        const json_t *owner = json_array_get(entry->value, slot);
        roster->owners[slot] = is_up_to(owner, UINT32_MAX) ? json_integer_value(owner) : TRK_NO_OWNER;
    }
}

static void read_entry(void *context, const struct trk_etcd_entry *entry)
{
    struct trk_roster *roster = context;
    if (strncmp(entry->key, NODE_KEYS, strlen(NODE_KEYS)) == 0) {
        read_member(roster, entry);
    } else if (strcmp(entry->key, OWNERS_KEY) == 0) {
        read_owners(roster, entry);
    } else if (strncmp(entry->key, REQUEST_KEYS, strlen(REQUEST_KEYS)) == 0 && json_is_object(entry->value)) {
        json_object_update_new(entry->value,
                               json_pack("{sI sI}", "lease", entry->lease, "revision", entry->modified));
        json_array_append(roster->requests, entry->value);
    }
}

bool trk_roster_read(struct trk_roster *roster, struct trk_etcd *etcd, struct trk_error *error)
{
    json_decref(roster->requests);
    roster->requests = json_array();
    roster->member_count = roster->slot_count = 0;
    roster->owners_modified = 0;
    roster->version = (struct trk_etcd_version){0};
    return trk_etcd_read(etcd, TRK_LIVE_KEYS, read_entry, roster, &roster->version, error);
}

json_t *trk_slots_json(const struct trk_slot_set *slots)
{
    json_t *array = json_array();
    for (uint32_t slot = 0; slot < TRK_MAX_FARM_SLOTS; slot++)
        if (trk_slot_set_has(slots, slot))
            json_array_append_new(array, json_integer(slot));
    return array;
}

bool trk_roster_write_member(const struct trk_member *member, struct trk_etcd *etcd, struct trk_error *error)
{
    char key[TRK_ETCD_KEY_CHARS];
    (void)snprintf(key, sizeof key, TRK_LIVE_KEYS NODE_KEYS "%010u", member->node_id);
    json_t *value = json_pack("{si sb so}", "slots", (int)member->slot_count, "leaving", member->is_leaving,
                              "held", trk_slots_json(&member->held));
    bool ok = trk_etcd_put(etcd, key, value, member->lease, member->modified, error);
    json_decref(value);
    return ok;
}

bool trk_roster_write_owners(const struct trk_roster *roster, struct trk_etcd *etcd, struct trk_error *error)
{
    json_t *value = json_array();
    for (uint32_t slot = 0; slot < roster->slot_count; slot++)
        json_array_append_new(value, json_integer(roster->owners[slot]));
    bool ok = trk_etcd_put(etcd, TRK_LIVE_KEYS OWNERS_KEY, value, 0, roster->owners_modified, error);
    json_decref(value);
    return ok;
}
