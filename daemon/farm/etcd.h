/* A client of etcd's JSON gateway. Keys are relative to /trackd/NAME/, and values are JSON. Each call tries
 * every server once, the last good one first. For one thread. */
#pragma once

#include <jansson.h>

#include "daemon/base/settings.h"

#define TRK_ETCD_TIMEOUT_MS 2000 /* for each server */
#define TRK_ETCD_KEY_CHARS 96

struct trk_etcd;

/* Reads the password and checks the other files, but does not connect. The settings must outlive it. */
struct trk_etcd *trk_etcd_open(const struct trk_farm_settings *settings, struct trk_error *error);
/* Takes NULL. */
void trk_etcd_close(struct trk_etcd *etcd);

/* The store's revision in the last answer. */
int64_t trk_etcd_revision(const struct trk_etcd *etcd);

bool trk_etcd_grant(struct trk_etcd *etcd, uint32_t lifetime_s, int64_t *lease, struct trk_error *error);
/* Sets *lease to 0 if it has expired. */
bool trk_etcd_renew(struct trk_etcd *etcd, int64_t *lease, struct trk_error *error);
/* Deletes the lease's keys. */
bool trk_etcd_revoke(struct trk_etcd *etcd, int64_t lease, struct trk_error *error);

#define TRK_ETCD_ALWAYS (-1)

/* Writes nothing unless the key was last modified at `if_modified`, which is 0 for a key that is absent. That
 * is no failure, and neither is a lease that has expired. A lease of 0 is none. */
bool trk_etcd_put(struct trk_etcd *etcd, const char *key, const json_t *value, int64_t lease,
                  int64_t if_modified, struct trk_error *error);

struct trk_etcd_entry {
    const char *key; /* what follows the prefix */
    json_t *value;   /* NULL if it is not JSON */
    int64_t created, modified, lease;
};

/* The entry is valid only during the call. */
typedef void trk_etcd_visitor(void *context, const struct trk_etcd_entry *entry);

/* What a prefix held at one revision. */
struct trk_etcd_version {
    int64_t revision, keys;
};

/* Visits the keys in order, as they were at one revision. The prefix ends with a slash. */
bool trk_etcd_read(struct trk_etcd *etcd, const char *prefix, trk_etcd_visitor *visit, void *context,
                   struct trk_etcd_version *version, struct trk_error *error);
/* What follows the prefix in its last key; empty if it has none. */
bool trk_etcd_last_key(struct trk_etcd *etcd, const char *prefix, char key[TRK_ETCD_KEY_CHARS],
                       struct trk_error *error);
/* Costs less than reading the keys again. Advances the version if they have not changed. */
bool trk_etcd_has_changed(struct trk_etcd *etcd, const char *prefix, struct trk_etcd_version *version,
                          bool *has_changed, struct trk_error *error);
