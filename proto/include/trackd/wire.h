/* The layout of every trackd message, whatever the detector. docs/protocol.md is the specification.
 *
 * A message is a header and a list of sections. An EVENT section opens an event; the sections up to the next
 * one are that event's body. All fields are little-endian, and no struct here has hidden padding. */
#ifndef TRACKD_WIRE_H
#define TRACKD_WIRE_H

#include <stdint.h>

#define TRK_FOURCC(a, b, c, d)                                                                               \
    ((uint32_t)(a) | (uint32_t)(b) << 8 | (uint32_t)(c) << 16 | (uint32_t)(d) << 24)

#define TRK_WIRE_MAGIC TRK_FOURCC('T', 'R', 'K', 'D')
#define TRK_WIRE_VERSION 1
#define TRK_WIRE_ALIGNMENT 8

/* Message types: the first four bytes of a message, so also what a subscriber filters on. */
#define TRK_TYPE_RAW TRK_FOURCC('R', 'A', 'W', 'D')
#define TRK_TYPE_RESULTS TRK_FOURCC('R', 'E', 'C', 'O')
#define TRK_TYPE_HITS TRK_FOURCC('H', 'I', 'T', 'S')
#define TRK_TYPE_ERRORS TRK_FOURCC('E', 'R', 'R', 'S')
#define TRK_TYPE_BOUNDARY TRK_FOURCC('M', 'A', 'R', 'K')
#define TRK_TYPE_SUMMARY TRK_FOURCC('S', 'U', 'M', 'M')
#define TRK_TYPE_RECEIPT TRK_FOURCC('D', 'O', 'N', 'E') /* only ever a subscription */

enum trk_pipeline_id {
    TRK_PIPELINE_PIXEL = 1,
    TRK_PIPELINE_TPC = 2,
};

struct trk_header {
    uint32_t type; /* with slot, the 8-byte topic */
    uint32_t slot;
    uint32_t magic;
    uint16_t version;
    uint16_t header_bytes; /* where the payload starts; later versions may have more fields */
    uint16_t pipeline;     /* enum trk_pipeline_id */
    uint16_t reserved;
    uint32_t source_id;
    uint64_t incarnation; /* changes whenever the source restarts */
    uint64_t sequence;    /* from 0, for each source, incarnation, socket and topic */
    uint32_t run;         /* 0 outside a run */
    uint32_t lumi_section;
    uint64_t timestamp_ns; /* the source's clock, since 1970 */
    uint64_t payload_bytes;
};

/* Followed by record_count records and zero padding up to a multiple of 8 bytes. */
struct trk_section_header {
    uint32_t type;
    uint32_t record_bytes;
    uint64_t record_count;
};

/* Types below 0x100 are common to all pipelines; pipeline p has those from 0x100 * p. */
enum trk_section_type {
    TRK_SECTION_EVENT = 1,           /* one struct trk_event_record */
    TRK_SECTION_RESULT = 2,          /* one struct trk_result_record; opens the body of every result */
    TRK_SECTION_MISSING_SOURCES = 3, /* uint32_t source ids */
    TRK_SECTION_BOUNDARY = 4,        /* one struct trk_boundary_record */
    TRK_SECTION_SUMMARY = 5,         /* one struct trk_summary_record */
    TRK_SECTION_BALANCES = 6,        /* struct trk_balance_record */
    TRK_SECTION_DROPS = 7,           /* struct trk_drop_record */
    TRK_SECTION_DELIVERY = 8,        /* one struct trk_delivery_record */
    TRK_SECTION_CONFIRMED = 9,       /* uint64_t ids of messages */
    TRK_SECTION_TRIALS = 10,         /* struct trk_trial_record */
    TRK_SECTION_PERIOD = 11,         /* one struct trk_period_record */
};

/* Types from this one up are the user's own. Such sections go from a raw event to its RECO result untouched.
 * An event with more bytes of them, headers and padding included, gets the status TOO_LARGE. */
#define TRK_FIRST_USER_SECTION 0x80000000U
#define TRK_MAX_USER_BYTES 65536

enum trk_event_flag {
    TRK_EVENT_INCOMPLETE = 1, /* reconstructed without some of its sources or parts */
};

struct trk_event_record {
    uint64_t number;
    uint64_t timestamp_ns; /* when the source sent it; results repeat it, so that latency can be measured */
    uint16_t part;         /* a source may cut one event's sections into part_count messages */
    uint16_t part_count;
    uint32_t flags;
};

enum trk_status {
    TRK_STATUS_OK = 0,
    TRK_STATUS_MALFORMED = 1,   /* the event's sections contradict each other */
    TRK_STATUS_TOO_LARGE = 2,   /* more bytes than a batch holds, or than TRK_MAX_USER_BYTES */
    TRK_STATUS_OVER_LIMIT = 3,  /* a count is beyond the pipeline's limit */
    TRK_STATUS_UNSUPPORTED = 4, /* data in a format version that the pipeline does not read */
    TRK_STATUS_SET_ASIDE = 5,   /* not run, because nodes have died while they ran it alone */
};

struct trk_result_record {
    uint16_t status; /* enum trk_status */
    uint16_t cause;  /* the pipeline's detail on a status other than OK, or 0 */
    uint32_t reserved;
    uint64_t settings_hash;
    uint64_t conditions_hash;
};

#endif
