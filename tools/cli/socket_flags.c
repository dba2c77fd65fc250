#include "tools/cli/socket_flags.h"

#include <signal.h>
#include <stdio.h>

#define AT(field) offsetof(struct trk_socket_request, field)
#define CURVE_OPTIONS                                                                                        \
    {"--secret-key-file", "FILE", TRK_OPTION_TEXT, AT(secret_key_file),                                      \
     .help = "Use CURVE, with this secret key"},                                                             \
        {"--client-keys-file", "FILE", TRK_OPTION_TEXT, AT(client_keys_file),                                \
         .help = "With CURVE, when binding: the public keys that may connect"},                              \
    {                                                                                                        \
        "--server-key", "KEY", TRK_OPTION_TEXT, AT(server_key),                                              \
            .help = "With CURVE, when connecting: the far side's public key"                                 \
    }

const struct trk_option trk_sender_options[] = {
    {"--endpoint", "E", TRK_OPTION_TEXT_LIST, AT(endpoints), "tcp://HOST:PORT or ipc://PATH; may be repeated",
     .required = true},
    {"--push", NULL, TRK_OPTION_FLAG, AT(push_pull),
     .help = "Use PUSH, for a daemon's pull input; there is no receipt"},
    {"--connect", NULL, TRK_OPTION_FLAG, AT(reversed), .help = "Connect instead of binding"},
    CURVE_OPTIONS,
    {0},
};

const struct trk_option trk_receiver_options[] = {
    {"--endpoint", "E", TRK_OPTION_TEXT_LIST, AT(endpoints), "tcp://HOST:PORT or ipc://PATH; may be repeated",
     .required = true},
    {"--pull", NULL, TRK_OPTION_FLAG, AT(push_pull), .help = "Use PULL, for a sender that pushes"},
    {"--bind", NULL, TRK_OPTION_FLAG, AT(reversed), .help = "Bind instead of connecting"},
    {"--busy-poll", NULL, TRK_OPTION_FLAG, AT(busy_poll),
     .help = "Spin while idle, so that waking up adds no latency"},
    CURVE_OPTIONS,
    {0},
};

static void copy_text(char *field, size_t field_bytes, const char *text)
{
    (void)snprintf(field, field_bytes, "%s", text ? text : "");
}

bool trk_open_requested_socket(struct trk_socket *socket, struct trk_context *context,
                               const struct trk_socket_request *request, uint32_t index, bool sends,
                               struct trk_socket_options options, struct trk_error *error)
{
    struct trk_curve_settings curve;
    copy_text(curve.secret_key_file, sizeof curve.secret_key_file, request->secret_key_file);
    copy_text(curve.client_keys_file, sizeof curve.client_keys_file, request->client_keys_file);
    copy_text(curve.server_key, sizeof curve.server_key, request->server_key);
    const int types[2][2] = {{ZMQ_XSUB, ZMQ_PULL}, {ZMQ_XPUB, ZMQ_PUSH}};
    options.endpoint = request->endpoints.items[index];
    options.type = types[sends][request->push_pull];
    options.bind = sends != request->reversed;
    options.no_drop = true;
    options.curve = &curve;
    if (!trk_socket_open(socket, context, &options, error))
        return false;
    if (options.type == ZMQ_XSUB)
        trk_socket_subscribe_to_slots(socket, NULL, 0, true);
    return true;
}

static _Atomic bool interrupted;

static void on_interrupt(int number)
{
    (void)number;
    interrupted = true;
}

void trk_catch_interrupts(void)
{
    struct sigaction action = {.sa_handler = on_interrupt, .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

bool trk_interrupted(void)
{
    return interrupted;
}
