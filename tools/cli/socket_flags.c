#include "tools/cli/socket_flags.h"

#include <signal.h>
#include <stdatomic.h>

#include "daemon/net/socket.h"

#define AT(field) offsetof(struct trk_socket_request, field)
#define ACCESS_OPTIONS                                                                                       \
    {"--users", "LIST", TRK_OPTION_TEXT, AT(link.users),                                                     \
     .help = "With shm://: who may be at the other end, beside you and root"},                               \
        {"--secret-key-file", "FILE", TRK_OPTION_TEXT, AT(link.secret_key_file),                             \
         .help = "Use CURVE, with this secret key"},                                                         \
        {"--client-keys-file", "FILE", TRK_OPTION_TEXT, AT(link.client_keys_file),                           \
         .help = "With CURVE, when binding: the public keys that may connect"},                              \
    {                                                                                                        \
        "--server-key", "KEY", TRK_OPTION_TEXT, AT(link.server_key),                                         \
            .help = "With CURVE, when connecting: the far side's public key"                                 \
    }

const struct trk_option trk_sender_options[] = {
    {"--endpoint", "E", TRK_OPTION_TEXT_LIST, AT(endpoints),
     "tcp://HOST:PORT, ipc://PATH or shm://NAME; may be repeated", .required = true},
    {"--confirmed", NULL, TRK_OPTION_FLAG, AT(link.confirmed),
     .help = "Keep each event until its result is confirmed, and send it again if need be"},
    {"--push", NULL, TRK_OPTION_FLAG, AT(link.push_pull),
     .help = "Use PUSH, for a daemon's pull input; there is no receipt"},
    {"--connect", NULL, TRK_OPTION_FLAG, AT(link.reversed), .help = "Connect instead of binding"},
    ACCESS_OPTIONS,
    {0},
};

const struct trk_option trk_receiver_options[] = {
    {"--endpoint", "E", TRK_OPTION_TEXT_LIST, AT(endpoints),
     .help = "tcp://HOST:PORT, ipc://PATH or shm://NAME; may be repeated"},
    {"--confirmed", NULL, TRK_OPTION_FLAG, AT(link.confirmed),
     .help = "Confirm what has been written, and drop repeats"},
    {"--pull", NULL, TRK_OPTION_FLAG, AT(link.push_pull), .help = "Use PULL, for a sender that pushes"},
    {"--bind", NULL, TRK_OPTION_FLAG, AT(link.reversed), .help = "Bind instead of connecting"},
    {"--busy-poll", NULL, TRK_OPTION_FLAG, AT(busy_poll),
     .help = "Spin while idle, so that waking up adds no latency"},
    ACCESS_OPTIONS,
    {0},
};

struct trk_link_options trk_prepare_link(const struct trk_socket_request *request)
{
    struct trk_link_options link = request->link;
    link.is_interrupted = trk_interrupted;
    trk_keep_freed_memory();
    trk_catch_interrupts();
    return link;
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
