/* What publishers and subscribers share. */
#pragma once

#include "daemon/net/socket.h"
#include "trackd/client.h"

/* The caller adds the queue, the linger and the memory. The result points into `curve`. */
struct trk_socket_options trk_link_socket_options(const struct trk_link_options *link, const char *endpoint,
                                                  bool sends, struct trk_curve_settings *curve);

static inline bool trk_link_is_interrupted(const struct trk_link_options *link)
{
    return link->is_interrupted && link->is_interrupted();
}
