/* Follows the sequence numbers that arrive on one socket, for each source and topic. */
#pragma once

#include "trackd/codec.h"

/* Beyond this many, further ones share the last entry and their gaps go unseen. */
#define TRK_MAX_SEQUENCES 2048

struct trk_sequence {
    uint32_t source_id;
    uint32_t type;
    uint32_t slot;
    bool heard;
    bool from_start; /* the first number that came from this incarnation was 0 */
    uint64_t incarnation;
    uint64_t next;
    uint64_t received; /* from this incarnation */
    uint64_t highest;  /* `next` before it last went back, as it does for a repeated message */
    /* Messages of earlier incarnations may still be queued, and come in turns with the new one's. */
    struct trk_earlier_incarnation {
        bool heard, from_start;
        uint64_t incarnation, next, received;
    } earlier[3];
};

/* Start from {0}. An entry keeps its place, so callers may keep more about it in an array of their own. */
struct trk_sequences {
    struct trk_sequence entries[TRK_MAX_SEQUENCES + 1];
    uint32_t count;
    uint16_t index[2 * TRK_MAX_SEQUENCES]; /* a hash table of places, from 1 */
};

/* The place of the header's source and slot with this message type. */
uint32_t trk_sequences_find(struct trk_sequences *sequences, const struct trk_header *header, uint32_t type);

/* Records that the source's next number is `next`, and returns how many messages were lost before it.
 * Messages sent before the reader joined do not count as lost. */
uint64_t trk_sequences_expect(struct trk_sequences *sequences, uint32_t place, uint64_t incarnation,
                              uint64_t next);
/* Likewise for a message that has come. */
uint64_t trk_sequences_receive(struct trk_sequences *sequences, uint32_t place,
                               const struct trk_header *header);
/* For a reader that takes this slot again: what has gone to others meanwhile is no loss. */
void trk_sequences_forget_slot(struct trk_sequences *sequences, uint32_t slot);
