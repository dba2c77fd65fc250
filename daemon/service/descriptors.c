/* libzmq aborts the process when an ipc listener runs out of descriptors. So the daemon takes as many as it
 * may, and turns peers away before the last ones are gone. */
#include <errno.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "daemon/base/log.h"
#include "daemon/service/service.h"

enum {
    RESERVED_DESCRIPTORS = 32 /* for files, and the control socket */
};

static rlim_t descriptor_limit = RLIM_INFINITY;

void trk_raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    descriptor_limit = setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) == 0
                           ? limit.rlim_max
                           : limit.rlim_cur;
}

/* libzmq has no hook for this, so this function takes the place of the C library's. */
int accept_within_limit(int listener, struct sockaddr *address, socklen_t *bytes,
                        int flags) __asm__("accept4");
int accept_within_limit(int listener, struct sockaddr *address, socklen_t *bytes, int flags)
{
    int peer = (int)syscall(SYS_accept4, listener, address, bytes, flags);
    int type = 0;
    if (peer >= 0 && (rlim_t)peer + RESERVED_DESCRIPTORS >= descriptor_limit &&
        getsockopt(peer, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) == 0 && type == SOCK_STREAM) {
        close(peer);
        TRK_WARN_SPARINGLY("turned a peer away: the limit of %ju open files is nearly used up",
                           (uintmax_t)descriptor_limit);
        peer = -1;
        errno = EMFILE;
    }
    if (peer < 0 && errno == EMFILE)
        errno = ECONNABORTED;
    return peer;
}
