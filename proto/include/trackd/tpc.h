/* Sections and records of the TPC pipeline. An event is one sector's time frame. */
#ifndef TRACKD_TPC_H
#define TRACKD_TPC_H

#include <stdint.h>

#define TRK_TPC_SECTORS 36
#define TRK_TPC_REGIONS 10 /* in a sector */
#define TRK_TPC_ROWS 152
#define TRK_TPC_PAGE_BYTES 8192
#define TRK_TPC_MAX_BINS 262144 /* the range of a cluster's time field */

/* Raw event: TPC_FRAME, best repeated in every part, and any number of TPC_DIGITS and TPC_PAGES.
 * RECO: RESULT, TPC_COUNTS, TPC_ROWS, TPC_CLUSTERS. */
enum trk_tpc_section_type {
    TRK_SECTION_TPC_FRAME = 0x200,    /* one struct trk_tpc_frame */
    TRK_SECTION_TPC_DIGITS = 0x201,   /* struct trk_tpc_digit, in any order */
    TRK_SECTION_TPC_PAGES = 0x202,    /* zero-suppressed pages of TRK_TPC_PAGE_BYTES, in any order */
    TRK_SECTION_TPC_COUNTS = 0x203,   /* one struct trk_tpc_counts */
    TRK_SECTION_TPC_ROWS = 0x204,     /* uint32_t: the number of clusters in each row */
    TRK_SECTION_TPC_CLUSTERS = 0x205, /* struct trk_tpc_cluster, row after row, sorted */
};

/* Why a frame was refused. */
enum trk_tpc_cause {
    /* TRK_STATUS_MALFORMED */
    TRK_TPC_CAUSE_SECTION_LENGTH = 1,
    TRK_TPC_CAUSE_NO_FRAME = 2,
    TRK_TPC_CAUSE_FRAMES_DIFFER = 3,
    TRK_TPC_CAUSE_SECTOR = 4,
    TRK_TPC_CAUSE_RECORD_SIZE = 5,
    /* TRK_STATUS_OVER_LIMIT */
    TRK_TPC_CAUSE_SECTIONS = 6,
    TRK_TPC_CAUSE_CLUSTERS = 7,
    /* TRK_STATUS_UNSUPPORTED; of several, the highest is reported */
    TRK_TPC_CAUSE_PAGE_VERSION_UNKNOWN = 8,
    TRK_TPC_CAUSE_PAGE_VERSION_3 = 9,  /* without a channel map */
    TRK_TPC_CAUSE_PAGE_VERSION_4 = 10, /* likewise */
    TRK_TPC_CAUSE_PAGE_VERSION_5 = 11,
    /* TRK_STATUS_MALFORMED */
    TRK_TPC_CAUSE_PAGES_LOST = 12, /* pages were dropped, and none of the others has a sample */
};

struct trk_tpc_frame {
    uint32_t sector;
    uint32_t first_orbit; /* the one that starts at time bin 0; only pages need it */
};

struct trk_tpc_digit {
    int32_t time_bin;
    float charge_adc;
    uint16_t readout_unit; /* 10 x sector + region */
    uint8_t row;
    uint8_t pad;
};

/* Counts of stages that a frame did not reach are 0. */
struct trk_tpc_counts {
    uint32_t sector;
    uint32_t time_bins;          /* up to and including the last that has a digit */
    uint32_t digits;             /* accepted, samples of pages and repeats included */
    uint32_t repeated_digits;    /* of those, how many shared their cell with another: the largest stays */
    uint32_t bad_address_digits; /* dropped: another sector, or no such row or pad */
    uint32_t bad_time_digits;    /* dropped: before bin 0, or from TRK_TPC_MAX_BINS on */
    uint32_t bad_charge_digits;  /* dropped: negative, infinite or NaN */
    uint32_t pages;              /* accepted, empty ones included */
    uint32_t broken_pages;       /* dropped whole: they contradict the format */
    uint32_t stray_pages;        /* dropped whole: of another sector, or outside the frame's time */
    uint32_t noisy_pads;
    uint32_t peaks;
    uint32_t surviving_peaks; /* after noise suppression */
    uint32_t clusters;        /* after the cuts */
    uint32_t missing_pages;   /* at least this many never came, as their neighbours show */
    uint32_t lost_blocks;     /* dropped: they run over two pages, and the pieces could not be joined */
};

enum trk_tpc_cluster_flag {
    TRK_TPC_SPLIT_IN_PAD = 1,
    TRK_TPC_SPLIT_IN_TIME = 2,
    TRK_TPC_EDGE = 4,
    TRK_TPC_SINGLE = 8, /* one pad or one time bin wide */
};

#define TRK_TPC_POSITION_STEPS 64 /* in a pad or a time bin */
#define TRK_TPC_SIGMA_STEPS 32    /* likewise */
#define TRK_TPC_TIME_BITS 24

/* The packed cluster of ALICE O2. A row is sorted by time, pad, sigma_time, sigma_pad, q_max, q_tot, flags.
 */
struct trk_tpc_cluster {
    uint32_t time_and_flags; /* the time in the low TRK_TPC_TIME_BITS */
    uint16_t pad;
    uint8_t sigma_time;
    uint8_t sigma_pad;
    uint16_t q_max_adc;
    uint16_t q_tot_adc;
};

#define TRK_TPC_CLUSTER_TIME(cluster) ((cluster).time_and_flags & ((1U << TRK_TPC_TIME_BITS) - 1))
#define TRK_TPC_CLUSTER_FLAGS(cluster) ((cluster).time_and_flags >> TRK_TPC_TIME_BITS)

#endif
