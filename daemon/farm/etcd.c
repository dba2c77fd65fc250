#include <inttypes.h>
#include <resolv.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/farm/gateway.h"

enum {
    KEYS_A_PAGE = 2000
};

struct full_key {
    char text[TRK_NAME_CHARS + 2 * TRK_ETCD_KEY_CHARS];
};

static struct full_key full_key(const struct trk_etcd *etcd, const char *key)
{
    struct full_key full;
    (void)snprintf(full.text, sizeof full.text, "/trackd/%s/%s", etcd->settings->name, key);
    return full;
}

static json_t *to_base64(const char *bytes, size_t size)
{
    const size_t room = size / 3 * 4 + 5;
    char *text = malloc(room);
    json_t *encoded =
        text && b64_ntop((const uint8_t *)bytes, size, text, room) >= 0 ? json_string(text) : NULL;
    free(text);
    return encoded;
}

/* Text that the caller frees, or NULL. */
static char *from_base64(const json_t *encoded)
{
    const size_t room = json_string_length(encoded) + 4;
    char *text = json_is_string(encoded) ? calloc(1, room + 1) : NULL;
    if (text && b64_pton(json_string_value(encoded), (uint8_t *)text, room) < 0)
        *text = '\0';
    return text;
}

static json_t *number(int64_t value)
{
    return json_sprintf("%" PRId64, value);
}

static bool discard(json_t *answer)
{
    const bool has_come = answer != NULL;
    json_decref(answer);
    return has_come;
}

int64_t trk_etcd_revision(const struct trk_etcd *etcd)
{
    return etcd->revision;
}

bool trk_etcd_grant(struct trk_etcd *etcd, uint32_t lifetime_s, int64_t *lease, struct trk_error *error)
{
    json_t *answer = trk_etcd_call(etcd, "lease/grant", json_pack("{so}", "TTL", number(lifetime_s)), error);
    *lease = trk_etcd_number(answer, "ID");
    return discard(answer);
}

bool trk_etcd_renew(struct trk_etcd *etcd, int64_t *lease, struct trk_error *error)
{
    json_t *answer = trk_etcd_call(etcd, "lease/keepalive", json_pack("{so}", "ID", number(*lease)), error);
    if (answer && trk_etcd_number(answer, "TTL") <= 0)
        *lease = 0;
    return discard(answer);
}

bool trk_etcd_revoke(struct trk_etcd *etcd, int64_t lease, struct trk_error *error)
{
    return discard(trk_etcd_call(etcd, "lease/revoke", json_pack("{so}", "ID", number(lease)), error));
}

bool trk_etcd_put(struct trk_etcd *etcd, const char *key, const json_t *value, int64_t lease,
                  int64_t if_modified, struct trk_error *error)
{
    const struct full_key full = full_key(etcd, key);
    char *text = json_dumps(value, JSON_COMPACT);
    json_t *request = json_pack("{so so so}", "key", to_base64(full.text, strlen(full.text)), "value",
                                text ? to_base64(text, strlen(text)) : NULL, "lease", number(lease));
    free(text);
    if (if_modified != TRK_ETCD_ALWAYS)
        request =
            json_pack("{s[{sO ss so}] s[{so}]}", "compare", "key", json_object_get(request, "key"), "target",
                      "MOD", "mod_revision", number(if_modified), "success", "request_put", request);
    return discard(
               trk_etcd_call(etcd, if_modified == TRK_ETCD_ALWAYS ? "kv/put" : "kv/txn", request, error)) ||
           etcd->refusal == TRK_ETCD_NOT_FOUND;
}

/* The range starts after `last_key`, which ends with a zero byte for that purpose. */
static json_t *range_request(const struct trk_etcd *etcd, const char *prefix, const char *last_key, int limit)
{
    struct full_key end = full_key(etcd, prefix);
    const size_t length = strlen(end.text);
    json_t *start = last_key ? to_base64(last_key, strlen(last_key) + 1) : to_base64(end.text, length);
    end.text[length - 1]++;
    return json_pack("{so so so}", "key", start, "range_end", to_base64(end.text, length), "limit",
                     number(limit));
}

/* Returns the last key, which the caller frees. */
static char *visit_page(const json_t *page, size_t prefix_length, trk_etcd_visitor *visit, void *context)
{
    char *key = NULL;
    for (size_t i = 0; i < json_array_size(page); i++) {
        const json_t *pair = json_array_get(page, i);
        free(key);
        key = from_base64(json_object_get(pair, "key"));
        char *text = from_base64(json_object_get(pair, "value"));
        json_t *value = text ? json_loads(text, 0, NULL) : NULL;
        if (key && strlen(key) >= prefix_length)
            visit(context, &(struct trk_etcd_entry){
                               key + prefix_length, value, trk_etcd_number(pair, "create_revision"),
                               trk_etcd_number(pair, "mod_revision"), trk_etcd_number(pair, "lease")});
        json_decref(value);
        free(text);
    }
    return key;
}

bool trk_etcd_read(struct trk_etcd *etcd, const char *prefix, trk_etcd_visitor *visit, void *context,
                   struct trk_etcd_version *version, struct trk_error *error)
{
    const struct full_key full = full_key(etcd, prefix);
    struct trk_etcd_version first_page = {0};
    char *last_key = NULL;
    for (bool has_more = true; has_more;) {
        json_t *request = range_request(etcd, prefix, last_key, KEYS_A_PAGE);
        free(last_key);
        json_object_set_new(request, "revision", number(first_page.revision));
        json_t *answer = trk_etcd_call(etcd, "kv/range", request, error);
        if (!answer)
            return false;
        if (first_page.revision == 0)
            first_page = (struct trk_etcd_version){etcd->revision, trk_etcd_number(answer, "count")};
        last_key = visit_page(json_object_get(answer, "kvs"), strlen(full.text), visit, context);
        has_more = last_key && json_is_true(json_object_get(answer, "more"));
        json_decref(answer);
    }
    free(last_key);
    *version = first_page;
    return true;
}

static void copy_key(void *key, const struct trk_etcd_entry *entry)
{
    (void)snprintf(key, TRK_ETCD_KEY_CHARS, "%s", entry->key);
}

bool trk_etcd_last_key(struct trk_etcd *etcd, const char *prefix, char key[TRK_ETCD_KEY_CHARS],
                       struct trk_error *error)
{
    json_t *request = range_request(etcd, prefix, NULL, 1);
    json_object_update_new(request, json_pack("{sb ss}", "keys_only", true, "sort_order", "DESCEND"));
    json_t *answer = trk_etcd_call(etcd, "kv/range", request, error);
    const struct full_key full = full_key(etcd, prefix);
    *key = '\0';
    free(visit_page(json_object_get(answer, "kvs"), strlen(full.text), copy_key, key));
    return discard(answer);
}

/* A key that was added or changed is newer than the version, and one that was deleted lowers the count. */
bool trk_etcd_has_changed(struct trk_etcd *etcd, const char *prefix, struct trk_etcd_version *version,
                          bool *has_changed, struct trk_error *error)
{
    json_t *request = range_request(etcd, prefix, NULL, 1);
    json_object_set_new(request, "keys_only", json_true());
    json_object_set_new(request, "min_mod_revision", number(version->revision + 1));
    json_t *answer = trk_etcd_call(etcd, "kv/range", request, error);
    *has_changed = json_array_size(json_object_get(answer, "kvs")) > 0 ||
                   trk_etcd_number(answer, "count") != version->keys || etcd->revision < version->revision;
    if (answer && !*has_changed)
        version->revision = etcd->revision;
    return discard(answer);
}
