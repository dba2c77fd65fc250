#include "client/link.h"

#include <stdio.h>

static void copy_text(char *field, size_t field_bytes, const char *text)
{
    (void)snprintf(field, field_bytes, "%s", text ? text : "");
}

struct trk_socket_options trk_link_socket_options(const struct trk_link_options *link, const char *endpoint,
                                                  bool sends, struct trk_curve_settings *curve)
{
    const int types[2][2] = {{ZMQ_XSUB, ZMQ_PULL}, {ZMQ_XPUB, ZMQ_PUSH}};
    copy_text(curve->secret_key_file, sizeof curve->secret_key_file, link->secret_key_file);
    copy_text(curve->client_keys_file, sizeof curve->client_keys_file, link->client_keys_file);
    copy_text(curve->server_key, sizeof curve->server_key, link->server_key);
    return (struct trk_socket_options){
        .endpoint = endpoint,
        .type = types[sends][link->push_pull],
        .bind = sends != link->reversed,
        .no_drop = true,
        .curve = curve,
        .confirmed = link->confirmed,
        .users = link->users,
    };
}
