/* What travels back from a receiver to a sender, the records of confirmed delivery, and the packets of
 * shared memory. The client library handles all of these. */
#ifndef TRACKD_DELIVERY_H
#define TRACKD_DELIVERY_H

#include "trackd/wire.h"

/* Message types that go upstream. Such a message is a notice. */
#define TRK_TYPE_CONFIRMATION TRK_FOURCC('C', 'O', 'N', 'F')
#define TRK_TYPE_DROPPED TRK_FOURCC('D', 'R', 'O', 'P')
#define TRK_MAX_NOTICE_BYTES 4096

#define TRK_TYPE_TAKE TRK_FOURCC('T', 'A', 'K', 'E') /* only ever a subscription */
#define TRK_ALL_SLOTS UINT32_MAX

/* A receiver that will confirm a slot's messages subscribes to these bytes. */
struct trk_take {
    uint32_t type;     /* TRK_TYPE_TAKE */
    uint32_t slot;     /* or TRK_ALL_SLOTS */
    uint64_t receiver; /* random, so that the sender sees each receiver come and go */
};

enum trk_delivery_flag {
    TRK_DELIVERY_RESENT = 1,
};

/* The first section of a message that wants a confirmation. */
struct trk_delivery_record {
    uint64_t id;
    uint64_t set_aside; /* bit n: the message's event n must not be run; bit 63 stands for all later ones */
    uint32_t deaths;    /* how often a receiver left while it had this message */
    uint32_t flags;
};

/* With this many deaths, a daemon runs each event of the message alone. */
#define TRK_DEATHS_BEFORE_TRIAL 2

struct trk_trial_record {
    uint64_t id;
    uint32_t event;    /* its place in the message, from 0 */
    uint32_t survived; /* 0 before the event is run, 1 afterwards */
};

/* The packets on the Unix socket of shm://NAME. Subscriptions and notices are as with ZeroMQ. */
#define TRK_SHM_SOCKET_PREFIX "trackd/shm/"
#define TRK_TYPE_SHM_HELLO TRK_FOURCC('T', 'S', 'H', 'M')
#define TRK_TYPE_SHM_RELEASE TRK_FOURCC('F', 'R', 'E', 'E') /* followed by uint32_t tickets */
#define TRK_SHM_VERSION 1
#define TRK_SHM_PACKET_DESCRIPTORS 128

/* The sender's first packet. The file descriptor of its memory comes with it. */
struct trk_shm_hello {
    uint32_t type; /* TRK_TYPE_SHM_HELLO */
    uint32_t version;
};

struct trk_shm_descriptor {
    uint64_t offset; /* a multiple of 8 */
    uint64_t bytes;
    uint32_t ticket; /* the receiver sends this back to release the message */
    uint32_t reserved;
};

#endif
