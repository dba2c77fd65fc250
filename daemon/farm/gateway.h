/* HTTP requests to etcd's servers, with TLS and logging in. Private to farm/. */
#pragma once

#include <curl/curl.h>

#include "daemon/farm/etcd.h"
#include "reco/base/buffer.h"

#define TRK_ETCD_NOT_FOUND 5 /* gRPC's status code */

struct trk_etcd {
    const struct trk_farm_settings *settings;
    CURL *curl;
    char curl_error[CURL_ERROR_SIZE];
    struct trk_buffer answer;
    uint32_t server;
    char password[TRK_PATH_CHARS];
    struct curl_slist *token; /* the header that proves the login */
    json_int_t refusal;       /* the gRPC status of the last call, or 0 */
    int64_t revision;
};

/* Takes over the request, which may be NULL for lack of memory. The caller owns the answer; NULL on failure.
 */
json_t *trk_etcd_call(struct trk_etcd *etcd, const char *method, json_t *request, struct trk_error *error);

/* The gateway writes 64-bit numbers as text, and leaves out those that are 0. */
int64_t trk_etcd_number(const json_t *object, const char *name);
