#include "daemon/monitor/monitor.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* -1 with errno set; EINVAL if the address is not numeric. */
static int listen_at(const char *address, uint32_t port)
{
    const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    const int on = 1;
    struct addrinfo *found;
    char service[16];
    snprintf(service, sizeof service, "%u", port);
    if (getaddrinfo(address, service, &hints, &found) != 0) {
        errno = EINVAL;
        return -1;
    }
    int fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool listening = fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
                     bind(fd, found->ai_addr, found->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0;
    int cause = errno;
    freeaddrinfo(found);
    if (!listening && fd >= 0)
        close(fd);
    errno = cause;
    return listening ? fd : -1;
}

int trk_http_listen(const struct trk_http_settings *settings, struct trk_url *url, struct trk_error *error)
{
    uint32_t port = settings->port ? settings->port : TRK_HTTP_FIRST_PORT;
    uint32_t last_port = settings->port ? port : port + TRK_HTTP_PORTS_TRIED - 1;
    int fd;
    while ((fd = listen_at(settings->address, port)) < 0 && errno == EADDRINUSE && port < last_port)
        port++;
    if (fd < 0)
        trk_fail(error, "http: cannot listen on %s, port %u: %s", settings->address, port,
                 errno == EINVAL ? "not a numeric address" : strerror(errno));
    bool is_ipv6 = strchr(settings->address, ':');
    snprintf(url->text, sizeof url->text, is_ipv6 ? "http://[%s]:%u/" : "http://%s:%u/", settings->address,
             port);
    return fd;
}
