#include "daemon/base/settings.h"

#include <stdint.h>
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

static bool check_tcp(const char *endpoint, const char *address, struct trk_error *error)
{
    const char *colon = strrchr(address, ':');
    if (!colon || colon == address || strpbrk(address, " \t/"))
        return trk_fail(error, "'%s' is not of the form tcp://HOST:PORT", endpoint);
    char *end = NULL;
    unsigned long port = strtoul(colon + 1, &end, 10);
    if (colon[1] < '0' || colon[1] > '9' || *end || port < 1 || port > UINT16_MAX)
        return trk_fail(error, "the port of '%s' is not a number from 1 to 65535", endpoint);
    return true;
}

bool trk_endpoint_check(const char *endpoint, struct trk_error *error)
{
    const size_t longest_path = sizeof((struct sockaddr_un *)0)->sun_path - 1;
    const char *address = after(endpoint, "tcp://");
    const char *path = trk_endpoint_ipc_path(endpoint);
    if (address)
        return check_tcp(endpoint, address, error);
    if (!path || !*path)
        return trk_fail(error, "'%s' is neither tcp://HOST:PORT nor ipc://PATH", endpoint);
    if (strlen(path) > longest_path)
        return trk_fail(error, "the path of '%s' is longer than %zu bytes", endpoint, longest_path);
    return true;
}
