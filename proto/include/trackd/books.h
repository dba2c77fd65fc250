/* Run and section boundaries, and the summaries that say where every message, fragment and event went. */
#ifndef TRACKD_BOOKS_H
#define TRACKD_BOOKS_H

#include "trackd/codec.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A boundary refers to the run and luminosity section in its message's header. */
enum trk_boundary_kind {
    TRK_BOUNDARY_RUN_BEGIN = 1,
    TRK_BOUNDARY_SECTION_END = 2,
    TRK_BOUNDARY_RUN_END = 3,    /* from a source, this also ends the section */
    TRK_BOUNDARY_STREAM_END = 4, /* the sender is about to close its socket */
    TRK_BOUNDARY_HEARTBEAT = 5,  /* the sender is alive; the header has the current run */
};

enum trk_boundary_flag {
    TRK_BOUNDARY_ABORTED = 1, /* on the daemon's RUN_END: no source ended the run */
};

struct trk_boundary_record {
    uint16_t kind; /* enum trk_boundary_kind */
    uint16_t flags;
    uint32_t reserved;
    uint64_t events;        /* sent to this slot in this section, over all the source's sockets */
    uint64_t fragments;     /* likewise, counting each part of an event */
    uint64_t next_sequence; /* of the RAWD or RECO topic of this slot, on this socket */
};

/* A subscriber answers STREAM_END by subscribing to these bytes. */
struct trk_receipt {
    uint32_t type; /* TRK_TYPE_RECEIPT */
    uint32_t slot;
    uint64_t incarnation; /* of the source */
    uint64_t messages;    /* RAWD messages received from that incarnation on that slot */
};

/* The three levels at which data is counted. A fragment is one EVENT section of a raw message and its body.
 */
enum trk_level {
    TRK_LEVEL_MESSAGES = 0,
    TRK_LEVEL_FRAGMENTS = 1,
    TRK_LEVEL_EVENTS = 2,
    TRK_LEVEL_COUNT
};

enum trk_drop_reason {
    TRK_DROP_MALFORMED = 0,
    TRK_DROP_EXTRA_FRAMES = 1,
    TRK_DROP_WRONG_TYPE = 2,
    TRK_DROP_WRONG_PIPELINE = 3,
    TRK_DROP_STALE = 4,
    TRK_DROP_LATE = 5,
    TRK_DROP_DUPLICATE = 6,
    TRK_DROP_UNKNOWN_SOURCE = 7,
    TRK_DROP_PART_MISMATCH = 8,
    TRK_DROP_OUTPUT_FULL = 9,
    TRK_DROP_SHUTDOWN = 10,
    TRK_DROP_PRESCALED = 11,
    TRK_DROP_REASON_COUNT, /* those above; the binary interface fixes this number */
    /* Later reasons are counted by name only in struct trk_full_books. */
    TRK_DROP_FILTERED = 12,
    TRK_DROP_RETURNED = 13,
    TRK_KNOWN_DROP_REASONS
};

#define TRK_MAX_DROP_REASONS 32

struct trk_drop_description {
    const char *name;
    enum trk_level level;
    const char *help;
};

extern const char *const trk_level_names[TRK_LEVEL_COUNT];
extern const struct trk_drop_description trk_drop_reasons[TRK_DROP_REASON_COUNT];
/* For any reason, the later ones too. One that this library does not know is named "unknown". */
const struct trk_drop_description *trk_describe_drop(uint32_t reason);

enum trk_closing {
    TRK_CLOSED_BY_COUNT = 1,
    TRK_CLOSED_BY_DEADLINE = 2,
    TRK_CLOSED_BY_SHUTDOWN = 3,
    TRK_CLOSED_BY_RELOAD = 4, /* outside a run only */
};

enum trk_summary_flag {
    TRK_SUMMARY_SUPPLEMENT = 1, /* data that came after the section had closed; add it to the first summary */
};

struct trk_summary_record {
    uint16_t closed_by; /* enum trk_closing */
    uint16_t flags;
    uint32_t reserved;
    uint64_t announced_fragments; /* the sum of the sources' boundaries */
    uint64_t upstream_lost;       /* messages that the sources' sequence numbers show never arrived */
    uint64_t upstream_restarts;
    uint64_t incomplete_events;
    uint64_t refused_events; /* with a status other than OK */
    uint64_t output_sent;    /* events sent on the output that carries this summary */
    uint64_t output_dropped;
};

/* When the first and the last event of a section reached the node, by its clock, since 1970. 0 without
 * events. */
struct trk_period_record {
    uint64_t start_ns, end_ns;
};

struct trk_balance_record {
    uint32_t level; /* enum trk_level */
    uint32_t reserved;
    uint64_t in;
    uint64_t passed;
};

/* Includes the level, so that a reader can check the balance even with drop reasons that it does not know. */
struct trk_drop_record {
    uint32_t level;
    uint32_t reason; /* enum trk_drop_reason */
    uint64_t count;
};

/* The balance and drop records of a summary, added up. */
struct trk_books {
    uint64_t in[TRK_LEVEL_COUNT];
    uint64_t passed[TRK_LEVEL_COUNT];
    uint64_t dropped[TRK_LEVEL_COUNT];
    uint64_t dropped_for[TRK_DROP_REASON_COUNT];
};

struct trk_summary {
    struct trk_summary_record record;
    struct trk_books books;
};

/* The same, with room for the later drop reasons. */
struct trk_full_books {
    uint64_t in[TRK_LEVEL_COUNT];
    uint64_t passed[TRK_LEVEL_COUNT];
    uint64_t dropped[TRK_LEVEL_COUNT];
    uint64_t dropped_for[TRK_MAX_DROP_REASONS];
};

struct trk_full_summary {
    struct trk_summary_record record;
    struct trk_full_books books;
};

/* Enough for a whole boundary or summary message of this version. */
#define TRK_NOTICE_BYTES 1024

/* True if in = passed + dropped at every level. */
bool trk_books_balance(const struct trk_books *books);
/* Adds the counts; leaves closed_by and flags alone. */
void trk_summary_add(struct trk_summary *total, const struct trk_summary *part);
const char *trk_closing_name(uint16_t closed_by);

/* Each appends the payload of a MARK or SUMM message. */
void trk_write_boundary(struct trk_writer *writer, const struct trk_boundary_record *boundary);
void trk_write_summary(struct trk_writer *writer, const struct trk_summary *summary);

/* False if the payload lacks the sections. */
bool trk_read_boundary(struct trk_bytes payload, struct trk_boundary_record *boundary);
bool trk_read_summary(struct trk_bytes payload, struct trk_summary *summary);

/* Each does the same as the function above without "full". */
bool trk_full_books_balance(const struct trk_full_books *books);
void trk_full_summary_add(struct trk_full_summary *total, const struct trk_full_summary *part);
void trk_write_full_summary(struct trk_writer *writer, const struct trk_full_summary *summary);
bool trk_read_full_summary(struct trk_bytes payload, struct trk_full_summary *summary);

#ifdef __cplusplus
}
#endif
#endif
