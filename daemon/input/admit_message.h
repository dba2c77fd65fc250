/* Checks a received message, counts it in its luminosity section, and passes its fragments on. Private to
 * input/. */
#pragma once

#include "daemon/accounting/sources.h"
#include "daemon/base/thread.h"
#include "daemon/input/input.h"
#include "daemon/net/sequences.h"

struct trk_channel {
    struct trk_channel_cursor cursor;
    struct trk_source *source;
    uint64_t dropped; /* messages of this incarnation that were dropped, wholly or in part */
    uint64_t dropped_incarnation;
    enum trk_drop_reason last_drop_reason;
};

struct trk_input {
    struct trk_input_stage *stage;
    const struct trk_input_settings *settings;
    uint32_t index;
    uint64_t max_message_bytes;
    int queue_messages;
    struct trk_socket socket;
    struct trk_thread thread;
    struct trk_waiter waiter;
    zmq_msg_t message;
    bool wants_confirmation; /* that message does */
    struct trk_inbox inbox;
    struct trk_slot_set slots;     /* of a farm, that it subscribes to */
    _Atomic uint64_t slot_changes; /* of the stage, that it has followed */
    uint64_t housekeeping_ns;
    uint64_t reported_handshakes;   /* that failed */
    uint64_t explained_disconnects; /* by a STREAM_END, or a warning */
    _Atomic bool was_cut_off;       /* the drain closed it while a source was sending */
    _Atomic uint64_t heartbeat_ns;
    _Atomic uint64_t arrival_ns; /* of the last message */
    _Atomic uint64_t messages;
    _Atomic uint64_t bytes;
    struct trk_sources sources;
    struct trk_sequences sequences;
    struct trk_channel channels[TRK_MAX_SEQUENCES + 1];
};

/* Handles input->message. */
void trk_admit_message(struct trk_input *input);
/* Counts a message as dropped, and logs why. */
void trk_drop_message(struct trk_input *input, enum trk_drop_reason reason, const char *why);
