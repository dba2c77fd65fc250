#include "daemon/base/settings.h"

#include <arpa/inet.h>
#include <net/if.h>
#include <netdb.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>

static const char *after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

const char *trk_endpoint_ipc_path(const char *endpoint)
{
    return after(endpoint, "ipc://");
}

struct host {
    char text[TRK_ENDPOINT_CHARS];
};

/* Of a TCP endpoint. libzmq lets a local address and a semicolon come before it. */
static struct host host_of(const char *address)
{
    struct host host;
    const char *semicolon = strrchr(address, ';');
    const char *start = semicolon ? semicolon + 1 : address;
    const char *colon = strrchr(start, ':');
    (void)snprintf(host.text, sizeof host.text, "%.*s", colon ? (int)(colon - start) : 0, start);
    return host;
}

static bool is_made_of(const char *text, const char *characters)
{
    return text[strspn(text, characters)] == '\0';
}

static bool check_host(const char *endpoint, struct host host, struct trk_error *error)
{
    struct in6_addr ipv6;
    struct in_addr ipv4;
    const size_t length = strlen(host.text);
    if (host.text[0] == '[' && host.text[length - 1] == ']') {
        host.text[strcspn(host.text, "%]")] = '\0';
        return inet_pton(AF_INET6, host.text + 1, &ipv6) == 1 || inet_aton(host.text + 1, &ipv4) ||
               trk_fail(error, "the brackets of '%s' hold no IPv6 address", endpoint);
    }
    if (strchr(host.text, ':') != strrchr(host.text, ':'))
        return trk_fail(error, "the IPv6 address of '%s' needs brackets, as in tcp://[::1]:5550", endpoint);
    bool is_sound =
        is_made_of(host.text, "0123456789.")
            ? inet_aton(host.text, &ipv4)
            : is_made_of(host.text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_:");
    return is_sound || strcmp(host.text, "*") == 0 ||
           trk_fail(error, "the host of '%s' is neither a name nor an address", endpoint);
}

const char *trk_endpoint_shm_name(const char *endpoint)
{
    return after(endpoint, "shm://");
}

static bool check_shm(const char *endpoint, const char *name, struct trk_error *error)
{
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-/@");
    return (length > 0 && length <= TRK_SHM_NAME_CHARS && name[length] == '\0') ||
           trk_fail(error, "the name in '%s' is not 1 to %d letters, digits or any of ._-/@", endpoint,
                    TRK_SHM_NAME_CHARS);
}

static bool check_tcp(const char *endpoint, const char *address, struct trk_error *error)
{
    const char *colon = strrchr(address, ':');
    if (!colon || colon == address || strpbrk(address, " \t/"))
        return trk_fail(error, "'%s' is not of the form tcp://HOST:PORT", endpoint);
    char *end = NULL;
    unsigned long port = strtoul(colon + 1, &end, 10);
    if (colon[1] < '0' || colon[1] > '9' || *end || port < 1 || port > UINT16_MAX)
        return trk_fail(error, "the port of '%s' is not a number from 1 to 65535", endpoint);
    return check_host(endpoint, host_of(address), error);
}

bool trk_endpoint_check(const char *endpoint, struct trk_error *error)
{
    const size_t longest_path = sizeof((struct sockaddr_un *)0)->sun_path - 1;
    const char *address = after(endpoint, "tcp://");
    const char *path = trk_endpoint_ipc_path(endpoint);
    if (address)
        return check_tcp(endpoint, address, error);
    if (trk_endpoint_shm_name(endpoint))
        return check_shm(endpoint, trk_endpoint_shm_name(endpoint), error);
    if (!path || !*path)
        return trk_fail(error, "'%s' is neither tcp://HOST:PORT, ipc://PATH nor shm://NAME", endpoint);
    if (strlen(path) > longest_path)
        return trk_fail(error, "the path of '%s' is longer than %zu bytes", endpoint, longest_path);
    return true;
}

bool trk_endpoint_check_use(const char *endpoint, bool binds, struct trk_error *error)
{
    const char *address = after(endpoint, "tcp://");
    if (!trk_endpoint_check(endpoint, error))
        return false;
    if (!address)
        return strcmp(endpoint, "ipc://*") != 0 ||
               trk_fail(error, "'%s' names no path that a peer knows", endpoint);
    const struct host host = host_of(address);
    const bool is_any = strcmp(host.text, "*") == 0;
    if (!binds)
        return !is_any || trk_fail(error, "cannot connect to '%s': name the far host, or bind", endpoint);
    bool is_numeric = host.text[0] == '[' || is_made_of(host.text, "0123456789.");
    return (!strchr(address, ';') &&
            (is_any || is_numeric || strcmp(host.text, "localhost") == 0 || if_nametoindex(host.text) > 0)) ||
           trk_fail(error,
                    "cannot bind '%s': the host must be *, or an address or an interface of this machine, "
                    "not a host name",
                    endpoint);
}

/* Not always, because libzmq then tries only a name's first address, and the peer may listen on IPv4 alone.
 */
bool trk_endpoint_needs_ipv6(const char *endpoint, bool binds)
{
    const char *address = after(endpoint, "tcp://");
    if (!address || binds || strchr(address, '['))
        return address && strchr(address, '[');
    /* Asked for IPv4 alone, glibc would turn ::1 in the hosts file into 127.0.0.1. */
    struct addrinfo *found;
    if (getaddrinfo(host_of(address).text, NULL, &(struct addrinfo){.ai_family = AF_UNSPEC}, &found) != 0)
        return true;
    bool has_ipv4 = false;
    for (const struct addrinfo *answer = found; answer; answer = answer->ai_next)
        has_ipv4 |= answer->ai_family == AF_INET;
    freeaddrinfo(found);
    return !has_ipv4;
}

bool trk_curve_check(const struct trk_curve_settings *curve, bool binds, struct trk_error *error)
{
    const char *needed = binds ? curve->client_keys_file : curve->server_key;
    const char *misplaced = binds ? curve->server_key : curve->client_keys_file;
    if (!*misplaced && !*needed == !*curve->secret_key_file)
        return true;
    return trk_fail(
        error,
        binds
            ? "CURVE on a socket that binds takes a secret key file and a client keys file, and no server key"
            : "CURVE on a socket that connects takes a secret key file and a server key, and no client keys "
              "file");
}

bool trk_access_check(const char *endpoint, const struct trk_curve_settings *curve, const char *users,
                      struct trk_error *error)
{
    if (trk_endpoint_shm_name(endpoint))
        return !curve || !*curve->secret_key_file ||
               trk_fail(error, "%s cannot use CURVE; name the users that may connect", endpoint);
    return !users || !*users ||
           trk_fail(error, "only shm:// checks users; %s needs CURVE for that", endpoint);
}
