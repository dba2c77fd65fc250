#include "daemon/farm/gateway.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_ANSWER_BYTES (64 << 20)
#define UNAVAILABLE 14 /* gRPC's status code for a server without a leader */

static size_t gather(char *data, size_t size, size_t count, void *context)
{
    struct trk_buffer *answer = context;
    return answer->size < MAX_ANSWER_BYTES && trk_buffer_append(answer, data, size * count) ? size * count
                                                                                            : 0;
}

static bool read_password(struct trk_etcd *etcd, struct trk_error *error)
{
    const char *path = etcd->settings->password_file;
    FILE *file = fopen(path, "re");
    if (!file)
        return trk_fail(error, "password_file: cannot open %s: %s", path, strerror(errno));
    char line[sizeof etcd->password] = "";
    bool has_line = fgets(line, sizeof line, file) != NULL;
    (void)fclose(file);
    const char *start = line + (strncmp(line, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0);
    (void)snprintf(etcd->password, sizeof etcd->password, "%.*s", (int)strcspn(start, "\r\n"), start);
    json_t *text = json_string(etcd->password);
    bool is_text = text != NULL;
    json_decref(text);
    return (has_line && is_text && *etcd->password && strlen(line) < sizeof line - 1) ||
           trk_fail(error,
                    "password_file: the first line of %s must be the password, in UTF-8 and under %zu bytes",
                    path, sizeof line - 2);
}

static bool use_file(struct trk_etcd *etcd, CURLoption option, const char *key, const char *path,
                     struct trk_error *error)
{
    if (*path && access(path, R_OK) != 0)
        return trk_fail(error, "%s: cannot read %s: %s", key, path, strerror(errno));
    return !*path || curl_easy_setopt(etcd->curl, option, path) == CURLE_OK ||
           trk_fail(error, "%s: this libcurl has no TLS", key);
}

static bool configure(struct trk_etcd *etcd, struct trk_error *error)
{
    const struct trk_farm_settings *settings = etcd->settings;
    CURL *curl = etcd->curl = curl_easy_init();
    if (!curl)
        return trk_fail(error, "libcurl did not start");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_PROXY, ""); /* a proxy in the environment is meant for the web */
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1); /* HTTP/2 would reach gRPC */
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)TRK_ETCD_TIMEOUT_MS);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, etcd->curl_error);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, gather);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &etcd->answer);
    if (*settings->ca_file) /* the system's authorities are then not trusted */
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    return use_file(etcd, CURLOPT_CAINFO, "ca_file", settings->ca_file, error) &&
           use_file(etcd, CURLOPT_SSLCERT, "cert_file", settings->cert_file, error) &&
           use_file(etcd, CURLOPT_SSLKEY, "key_file", settings->key_file, error) &&
           (!*settings->user || read_password(etcd, error));
}

struct trk_etcd *trk_etcd_open(const struct trk_farm_settings *settings, struct trk_error *error)
{
    struct trk_etcd *etcd = trk_allocate(sizeof *etcd, "the etcd client", error);
    if (!etcd)
        return NULL;
    etcd->settings = settings;
    if (configure(etcd, error))
        return etcd;
    trk_etcd_close(etcd);
    return NULL;
}

void trk_etcd_close(struct trk_etcd *etcd)
{
    if (!etcd)
        return;
    curl_easy_cleanup(etcd->curl);
    curl_slist_free_all(etcd->token);
    trk_buffer_free(&etcd->answer);
    free(etcd);
}

int64_t trk_etcd_number(const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));
    return text ? strtoll(text, NULL, 10) : 0;
}

/* A streaming method wraps its answer in "result", and its status in "error". */
static json_t *read_answer(struct trk_etcd *etcd, const char *server, struct trk_error *error)
{
    const char *text = etcd->answer.data ? (const char *)etcd->answer.data : "";
    json_t *whole = json_loadb(text, etcd->answer.size, JSON_DISABLE_EOF_CHECK, NULL);
    json_t *answer = json_object_get(whole, "result") ? json_object_get(whole, "result") : whole;
    const json_t *status =
        json_is_object(json_object_get(whole, "error")) ? json_object_get(whole, "error") : whole;
    const char *message = json_string_value(json_object_get(status, "message"));
    const json_t *header = json_object_get(answer, "header");
    if (header) {
        etcd->revision = trk_etcd_number(header, "revision");
    } else if (message) {
        etcd->refusal = json_integer_value(json_object_get(status, status == whole ? "code" : "grpc_code"));
        trk_fail(error, "etcd at %s refuses: %.200s%s", server, message,
                 strstr(message, "user name is empty") ? "; set farm.user and farm.password_file" : "");
    } else {
        int length = 0;
        while ((size_t)length < etcd->answer.size && length < 200 && text[length] >= ' ')
            length++;
        trk_fail(error, "%s does not answer like the JSON gateway of etcd 3.4 or later: '%.*s'", server,
                 length, text);
    }
    answer = header ? json_incref(answer) : NULL;
    json_decref(whole);
    return answer;
}

static json_t *post(struct trk_etcd *etcd, const char *method, const json_t *request, struct trk_error *error)
{
    const char *server = etcd->settings->etcd[etcd->server];
    char url[TRK_ENDPOINT_CHARS + 32];
    (void)snprintf(url, sizeof url, "%s%sv3/%s", server, server[strlen(server) - 1] == '/' ? "" : "/",
                   method);
    char *body = json_dumps(request, JSON_COMPACT);
    etcd->answer.size = 0;
    etcd->refusal = 0;
    *etcd->curl_error = '\0';
    curl_easy_setopt(etcd->curl, CURLOPT_URL, url);
    curl_easy_setopt(etcd->curl, CURLOPT_HTTPHEADER, etcd->token);
    curl_easy_setopt(etcd->curl, CURLOPT_POSTFIELDS, body);
    CURLcode code = body ? curl_easy_perform(etcd->curl) : CURLE_OUT_OF_MEMORY;
    free(body);
    if (code == CURLE_OK)
        return read_answer(etcd, server, error);
    trk_fail(error, "cannot reach etcd at %s: %s", server,
             *etcd->curl_error ? etcd->curl_error : curl_easy_strerror(code));
    return NULL;
}

static bool log_in(struct trk_etcd *etcd, struct trk_error *error)
{
    curl_slist_free_all(etcd->token);
    etcd->token = NULL;
    json_t *request = json_pack("{ss ss}", "name", etcd->settings->user, "password", etcd->password);
    json_t *answer = post(etcd, "auth/authenticate", request, error);
    json_t *header =
        answer ? json_sprintf("Authorization: %s", json_string_value(json_object_get(answer, "token")) ?: "")
               : NULL;
    if (header && !(etcd->token = curl_slist_append(NULL, json_string_value(header))))
        trk_fail(error, "no memory to log in to etcd");
    json_decref(header);
    json_decref(answer);
    json_decref(request);
    return etcd->token != NULL;
}

static bool is_refused(const struct trk_etcd *etcd)
{
    return etcd->refusal != 0 && etcd->refusal != UNAVAILABLE;
}

/* A token ends when it is idle, when etcd restarts and when any user changes, each with another status. */
static json_t *post_as_user(struct trk_etcd *etcd, const char *method, const json_t *request,
                            struct trk_error *error)
{
    if (etcd->token) {
        json_t *answer = post(etcd, method, request, error);
        if (answer || !is_refused(etcd) || etcd->refusal == TRK_ETCD_NOT_FOUND)
            return answer;
    }
    return !*etcd->settings->user || log_in(etcd, error) ? post(etcd, method, request, error) : NULL;
}

json_t *trk_etcd_call(struct trk_etcd *etcd, const char *method, json_t *request, struct trk_error *error)
{
    json_t *answer = NULL;
    for (uint32_t tries = 0; tries < etcd->settings->etcd_count; tries++) {
        answer = post_as_user(etcd, method, request, error);
        if (answer || is_refused(etcd))
            break;
        etcd->server = (etcd->server + 1) % etcd->settings->etcd_count;
    }
    json_decref(request);
    return answer;
}
