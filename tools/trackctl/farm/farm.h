/* The actions of `trackctl farm`. Each returns the exit code. */
#pragma once

#include <inttypes.h>

#include "daemon/farm/roster.h"
#include "tools/cli/options.h"

#define TRK_NOT_GIVEN UINT64_MAX

struct trk_farm_client {
    struct trk_farm_settings settings;
    struct trk_etcd *etcd;
    struct trk_roster roster;
    bool json;
    uint64_t node_id, run, section; /* or TRK_NOT_GIVEN */
    double timeout_s;               /* 0 for the action's own */
    struct trk_error error;
};

int trk_farm_status(struct trk_farm_client *client);
int trk_farm_reload(struct trk_farm_client *client);
int trk_farm_drain(struct trk_farm_client *client);
int trk_farm_sections(struct trk_farm_client *client);

#define TRK_STATUS_TIMEOUT_S 3

/* Takes over the request, and waits until each member has answered or left; only one member, if the request
 * has a "node_id". Returns an array with an object for each of them: its "node_id", and what it has answered,
 * which always has "ok". NULL if etcd fails. */
json_t *trk_farm_ask(struct trk_farm_client *client, json_t *request, double timeout_s);

/* Reports client->error, and returns the exit code. */
int trk_farm_unavailable(const struct trk_farm_client *client);

static inline json_int_t trk_integer_in(const json_t *object, const char *name)
{
    return json_integer_value(json_object_get(object, name));
}

/* Never NULL. */
static inline const char *trk_text_in(const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));
    return text ? text : "";
}

/* "0-3,7", or "none". Returns the number of characters. */
int trk_print_slots(const json_t *slots);
