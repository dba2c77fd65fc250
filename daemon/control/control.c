#include "daemon/control/control.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "daemon/net/socket_path.h"
#include "reco/base/clock.h"

#define OK_LINE "ok\n"
#define FAILED_LINE "failed\n"
#define NOT_ASKED TRK_REQUEST_COUNT
#define SILENT_CLIENT_NS (2 * TRK_NS_PER_S)

enum {
    MAX_ANSWER_BYTES = 192 << 10
};

static const char *const request_words[TRK_REQUEST_COUNT] = {"status", "status-json", "reload", "drain",
                                                             "calibration"};

struct trk_control {
    struct sockaddr_un address;
    int claim;
    int listener;
    struct client {
        int socket;
        enum trk_request request;
        uint64_t accepted_ns;
        bool is_reloading;
    } clients[TRK_MAX_CONTROL_CLIENTS]; /* oldest first */
    size_t client_count;
};

static bool make_address(const char *path, struct sockaddr_un *address, struct trk_error *error)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address->sun_path)
        return trk_fail(error, "the control socket's path %s is longer than %zu bytes", path,
                        sizeof address->sun_path - 1);
    memcpy(address->sun_path, path, strlen(path) + 1);
    return true;
}

static bool listen_at(struct trk_control *control, const char *path, struct trk_error *error)
{
    if (!make_address(path, &control->address, error))
        return false;
    control->claim = trk_socket_path_claim(path, error);
    if (control->claim < 0)
        return trk_fail(error, "the control socket: %s", error->text);
    control->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    return (control->listener >= 0 &&
            bind(control->listener, (struct sockaddr *)&control->address, sizeof control->address) == 0 &&
            chmod(path, 0660) == 0 && listen(control->listener, SOMAXCONN) == 0) ||
           trk_fail(error, "cannot open the control socket %s: %s", path, strerror(errno));
}

struct trk_control *trk_control_open(const char *path, struct trk_error *error)
{
    struct trk_control *control = trk_allocate(sizeof *control, "the control socket", error);
    if (!control)
        return NULL;
    control->claim = control->listener = -1;
    if (listen_at(control, path, error))
        return control;
    trk_control_close(control);
    return NULL;
}

static void hang_up(struct trk_control *control, size_t index)
{
    close(control->clients[index].socket);
    memmove(&control->clients[index], &control->clients[index + 1],
            (--control->client_count - index) * sizeof *control->clients);
}

void trk_control_close(struct trk_control *control)
{
    if (!control)
        return;
    if (control->listener >= 0)
        close(control->listener);
    trk_socket_path_release(control->address.sun_path, control->claim);
    while (control->client_count > 0)
        hang_up(control, 0);
    free(control);
}

int trk_control_descriptor(const struct trk_control *control)
{
    return control->client_count < TRK_MAX_CONTROL_CLIENTS ? control->listener : -1;
}

static void accept_clients(struct trk_control *control)
{
    const uint64_t now_ns = trk_monotonic_ns();
    const bool is_full = control->client_count == TRK_MAX_CONTROL_CLIENTS;
    for (size_t i = control->client_count; is_full && i-- > 0;) {
        const struct client *client = &control->clients[i];
        char byte;
        ssize_t waiting = recv(client->socket, &byte, 1, MSG_PEEK);
        if (waiting == 0 ||
            (waiting < 0 && client->request == NOT_ASKED && now_ns - client->accepted_ns > SILENT_CLIENT_NS))
            hang_up(control, i);
    }
    int socket;
    while (control->client_count < TRK_MAX_CONTROL_CLIENTS &&
           (socket = accept4(control->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)) >= 0)
        control->clients[control->client_count++] = (struct client){socket, NOT_ASKED, now_ns, false};
}

static void reply(int socket, bool ok, const char *text)
{
    char *answer = ok ? OK_LINE : FAILED_LINE;
    struct iovec pieces[] = {{answer, strlen(answer)}, {(char *)text, strlen(text)}};
    sendmsg(socket, &(struct msghdr){.msg_iov = pieces, .msg_iovlen = 2}, MSG_NOSIGNAL);
}

bool trk_control_next(struct trk_control *control, enum trk_request *request)
{
    accept_clients(control);
    for (size_t i = control->client_count; i-- > 0;) {
        struct client *client = &control->clients[i];
        char word[32] = "";
        if (client->request != NOT_ASKED ||
            (recv(client->socket, word, sizeof word - 1, 0) < 0 && errno == EAGAIN))
            continue;
        word[strcspn(word, "\n")] = '\0';
        for (*request = 0; *request < TRK_REQUEST_COUNT; ++*request)
            if (strcmp(word, request_words[*request]) == 0) {
                client->request = *request;
                return true;
            }
        reply(client->socket, false, "unknown request");
        hang_up(control, i);
    }
    return false;
}

void trk_control_begin_reload(struct trk_control *control)
{
    for (size_t i = 0; i < control->client_count; i++)
        control->clients[i].is_reloading = control->clients[i].request == TRK_REQUEST_RELOAD;
}

void trk_control_answer(struct trk_control *control, enum trk_request request, bool ok, const char *text)
{
    for (size_t i = control->client_count; i-- > 0;)
        if (control->clients[i].request == request &&
            (request != TRK_REQUEST_RELOAD || control->clients[i].is_reloading)) {
            reply(control->clients[i].socket, ok, text);
            hang_up(control, i);
        }
}

/* While the listener's queue is full, connecting waits. */
static int dial(const char *path, int timeout_ms, struct trk_error *error)
{
    struct sockaddr_un address;
    if (!make_address(path, &address, error))
        return -1;
    int client = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    const struct timeval timeout = {timeout_ms / 1000, timeout_ms % 1000 * 1000L};
    if (client >= 0 && setsockopt(client, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) == 0 &&
        connect(client, (struct sockaddr *)&address, sizeof address) == 0)
        return client;
    trk_fail(error, "no daemon answers at %s: %s", path, strerror(errno));
    if (client >= 0)
        close(client);
    return -1;
}

bool trk_control_answers(const char *path)
{
    struct trk_error ignored;
    int client = dial(path, 1000, &ignored);
    if (client >= 0)
        close(client);
    return client >= 0;
}

static bool read_answer(int client, bool *ok, struct trk_buffer *text)
{
    char *room = trk_buffer_extend(text, MAX_ANSWER_BYTES + 1);
    ssize_t size = room ? recv(client, room, MAX_ANSWER_BYTES, 0) : -1;
    const char *line_end = size > 0 ? memchr(room, '\n', (size_t)size) : NULL;
    if (!line_end)
        return false;
    room[size] = '\0';
    *ok = strncmp(room, OK_LINE, strlen(OK_LINE)) == 0;
    memmove(room, line_end + 1, strlen(line_end + 1) + 1);
    return true;
}

bool trk_control_ask(const char *path, enum trk_request request, int timeout_ms, bool *ok,
                     struct trk_buffer *text, struct trk_error *error)
{
    int client = dial(path, timeout_ms, error);
    if (client < 0)
        return false;
    const char *word = request_words[request];
    bool answered = false;
    if (send(client, word, strlen(word), MSG_NOSIGNAL) >= 0 &&
        poll(&(struct pollfd){client, POLLIN, 0}, 1, timeout_ms) == 0)
        trk_fail(error, "the daemon at %s has not answered in %g s", path, timeout_ms / 1000.0);
    else
        answered = read_answer(client, ok, text) ||
                   trk_fail(error, "the daemon at %s hung up without an answer", path);
    close(client);
    return answered;
}
