/* Sections and records of the pixel pipeline. Global positions are relative to the beam spot. */
#ifndef TRACKD_PIXEL_H
#define TRACKD_PIXEL_H

#include <stdint.h>

/* Raw event: any number of FED_LIST, FED_DATA pairs, or of DIGIS, or of SPACE_POINTS; and REGIONS.
 * RECO: RESULT, PIXEL_COUNTS, TRACKS, VERTICES, TRACK_LAYERS, CROSSING, TRACK_HITS if tracks were followed,
 * and TRACK_NUMBERS from an output that selects. SUMM: PIXEL_SUMS, after the common sections.
 * HITS: RESULT, HITS, and for space points HIT_NUMBERS.  ERRS: RESULT, FED_ERRORS. */
enum trk_pixel_section_type {
    TRK_SECTION_FED_LIST = 0x100,      /* struct trk_fed_record */
    TRK_SECTION_FED_DATA = 0x101,      /* uint64_t words: the listed fragments, end to end */
    TRK_SECTION_PIXEL_COUNTS = 0x102,  /* one struct trk_pixel_counts */
    TRK_SECTION_TRACKS = 0x103,        /* struct trk_track, by falling pT */
    TRK_SECTION_VERTICES = 0x104,      /* struct trk_vertex, by falling sum of pT squared */
    TRK_SECTION_HITS = 0x105,          /* struct trk_hit, by module, then lowest (column, row) */
    TRK_SECTION_FED_ERRORS = 0x106,    /* struct trk_fed_error, by FED, type and word */
    TRK_SECTION_DIGIS = 0x107,         /* struct trk_digi_record, in any order */
    TRK_SECTION_SPACE_POINTS = 0x108,  /* struct trk_space_point_record, in any order */
    TRK_SECTION_HIT_NUMBERS = 0x109,   /* uint32_t for each hit: its space point's number */
    TRK_SECTION_TRACK_LAYERS = 0x10C,  /* struct trk_track_layers, one for each track */
    TRK_SECTION_TRACK_HITS = 0x10D,    /* struct trk_track_hit, by track, then inside out */
    TRK_SECTION_CROSSING = 0x10E,      /* one struct trk_crossing_record */
    TRK_SECTION_REGIONS = 0x10F,       /* struct trk_region_record */
    TRK_SECTION_TRACK_NUMBERS = 0x110, /* uint32_t for each track: its place among all the event's */
    TRK_SECTION_PIXEL_SUMS = 0x111,    /* one struct trk_pixel_sums */
};

/* The cause that goes with TRK_STATUS_OVER_LIMIT. From TRACKING_HITS on, the event keeps its hits. */
enum trk_pixel_limit {
    TRK_LIMIT_WORDS = 1,
    TRK_LIMIT_HITS = 2,
    TRK_LIMIT_TRACKING_HITS = 3,
    TRK_LIMIT_NEIGHBOURS = 4,
    TRK_LIMIT_HIT_TRIPLES = 5,
    TRK_LIMIT_LINKS = 6,
    TRK_LIMIT_LINKS_PER_HIT = 7,
    TRK_LIMIT_NTUPLETS = 8,
    TRK_LIMIT_CANDIDATES = 9,
};

/* The cause that goes with TRK_STATUS_MALFORMED; 0 if the sections cannot be read. */
enum trk_pixel_malformation {
    TRK_MALFORMED_NO_KNOWN_FED = 1, /* there are fragments, but none of this detector */
    TRK_MALFORMED_MIXED_INPUTS = 2, /* more than one of fragments, digis and space points */
    TRK_MALFORMED_SECTIONS = 3,     /* more than 150 sections of digis or space points */
};

struct trk_fed_record {
    uint32_t fed_id;
    uint32_t bytes; /* a multiple of 8 */
};

/* One pixel's charge. Digis of the same pixel add up. */
struct trk_digi_record {
    uint16_t module;
    uint16_t u, v;
    uint16_t reserved;
    float charge_electrons;
};

/* A hit that is already placed, in the detector's frame. */
struct trk_space_point_record {
    uint32_t hit; /* the source's own number for it, by which tracks name it */
    uint32_t module;
    float x_cm, y_cm, z_cm;
};

/* The counts of stages that an event did not reach are 0. From `hits` on, a count that exceeds its limit is
 * given as the limit plus one. */
struct trk_pixel_counts {
    uint32_t words;           /* 32-bit words of the fragments that were read, framing included; or records */
    uint32_t pixels;          /* valid, calibrated and not repeated */
    uint32_t repeated_pixels; /* words dropped as their pixel came more than once; digis added to another */
    uint32_t masked_pixels;   /* on masked modules or bad chips, or dead or noisy in the gain table */
    uint32_t errors;
    uint32_t ignored_fragments; /* of FEDs that are not in the conditions */
    uint32_t clusters;          /* before the charge cut */
    uint32_t hits;
    uint32_t links; /* triplets: pairs of aligned doublets that share a hit */
    uint32_t ntuplets;
    uint32_t tracks;
    uint32_t vertices;
    uint32_t most_neighbours; /* the most hits in the outer search windows of any one hit */
    uint32_t hit_triples;     /* pairs and triples of hits that the search for triplets tried */
    uint32_t most_links;      /* the most triplets with one middle hit that may continue a chain */
    uint32_t candidates;      /* fitted tracks that may be tight, before duplicates are removed */
};

enum trk_quality {
    TRK_QUALITY_LOOSE = 1,       /* a good fit, and no duplicate */
    TRK_QUALITY_TIGHT = 2,       /* also unlikely to be a chance alignment of hits */
    TRK_QUALITY_HIGH_PURITY = 3, /* tight, with four hits or more */
};

#define TRK_TRACK_MAX_HITS 6
#define TRK_NO_HIT UINT32_MAX

/* Parameters at the closest approach to the beam line, the point (tip sin phi, -tip cos phi, zip). */
struct trk_track {
    float phi_rad;
    float tip_cm;
    float q_over_pt_per_gev;
    float cot_theta;
    float zip_cm;
    float circle_covariance[6]; /* of (phi, tip, q/pT): the upper triangle by rows */
    float line_covariance[3];   /* of (cot theta, zip), likewise */
    float chi2_per_dof;
    int16_t vertex;  /* -1 for none */
    uint8_t quality; /* enum trk_quality */
    uint8_t hit_count;
    uint32_t hits[TRK_TRACK_MAX_HITS]; /* inside out, then TRK_NO_HIT */
};

struct trk_track_layers {
    uint64_t layers; /* bit i is set if the track has a hit in the detector's layer i */
};

/* A followed track has up to this many hits, of which struct trk_track names six from different layers. */
#define TRK_MAX_LISTED_HITS 32

struct trk_track_hit {
    uint32_t track; /* an index into TRACKS */
    uint32_t hit;   /* as in struct trk_track */
};

struct trk_vertex {
    float z_cm;
    float z_error_cm;
    float sum_pt2_gev2; /* with each pT lowered by one standard deviation of 1/pT */
    float chi2;
    uint32_t track_count; /* tracks in the fit and the two sums; others may also point to the vertex */
    uint32_t reserved;
};

/* Where one event's tracks say that the beam is. A weighted mean over events gives the beam spot. */
struct trk_beam_fit_record {
    float offset_cm[2];       /* x and y, from the configured beam spot */
    float weights_per_cm2[3]; /* the inverse of their covariance: xx, xy, yy */
    uint32_t track_count;
};

#define TRK_NO_TRIGGER (-1)

/* The bunch crossing that a result belongs to. Digis and space points have TRK_NO_TRIGGER for both numbers.
 */
struct trk_crossing_record {
    int32_t trigger_number; /* the commonest in the FED headers */
    int32_t bunch_crossing;
    float beam_spot_cm[3]; /* in the detector's frame; the result's positions are relative to it */
    uint32_t reserved;
    struct trk_beam_fit_record beam_fit;
};

/* A window in eta and phi, such as a level-1 trigger gives around a jet. */
struct trk_region_record {
    float eta, phi_rad;
    float max_deta, max_dphi_rad; /* half its size */
};

#define TRK_MAX_EVENT_REGIONS 1024

/* Over a section's events that have the status OK. Add up those of several nodes or sections field by field.
 * Positions are in the detector's frame. */
struct trk_pixel_sums {
    double events, clusters, hits, tracks, vertices;
    double beam_spot_cm[3];          /* as configured */
    double beam_weights_per_cm2[3];  /* xx, xy, yy: the matrix W of each event's beam fit */
    double beam_weighted_per_cm[2];  /* W times its (x, y) */
    double z_vertices, z_cm, z2_cm2; /* the vertices of five tracks or more: 1, z and z squared */
};

struct trk_hit {
    float x_local_cm;
    float y_local_cm;
    float x_error_cm;
    float y_error_cm;
    float x_cm;
    float y_cm;
    float z_cm;
    uint32_t charge_electrons;
    int16_t size_x; /* in eighths of a pitch, negative on the sensor's edge */
    int16_t size_y;
    uint16_t module;
    uint16_t reserved;
};

#define TRK_NO_DET_ID UINT32_MAX

/* Types 25 to 40 are those of CMSSW; the rest are ours. */
enum trk_fed_error_type {
    TRK_FED_ERROR_CHANNEL_DISABLED = 25,
    TRK_FED_ERROR_FIFO_NEARLY_FULL = 28,
    TRK_FED_ERROR_TIMEOUT = 29,
    TRK_FED_ERROR_TBM_TRAILER = 30,
    TRK_FED_ERROR_EVENT_NUMBER = 31,
    TRK_FED_ERROR_HEADER = 32,
    TRK_FED_ERROR_TRAILER = 33,
    TRK_FED_ERROR_LENGTH = 34,
    TRK_FED_ERROR_LINK = 35,
    TRK_FED_ERROR_ROC = 36,
    TRK_FED_ERROR_PIXEL_ADDRESS = 37,
    TRK_FED_ERROR_CRC = 39, /* the CRC-modified bit, or a wrong CRC if that is checked */
    TRK_FED_ERROR_OVERFLOW = 40,
    TRK_FED_ERROR_FRAMING = 41,      /* no room for a header and a trailer; fragment dropped */
    TRK_FED_ERROR_REPEATED_FED = 42, /* the FED came more than once with data; every copy dropped */
    TRK_FED_ERROR_OUT_OF_STEP = 43,  /* its trigger number is not the event's commonest */
    /* These have no FED. The high half of the word is the module. The low half is a digi's u << 16 | v, a
     * space point's number, or a noisy module's hits. */
    TRK_FED_ERROR_UNKNOWN_MODULE = 44,
    TRK_FED_ERROR_OFF_SENSOR = 45,
    TRK_FED_ERROR_BAD_VALUE = 46, /* not finite, a negative charge, or the number TRK_NO_HIT */
    TRK_FED_ERROR_NOISY_MODULE = 47,
    TRK_FED_ERROR_TYPE_END
};

struct trk_fed_error {
    uint64_t word; /* the offending pixel word, header or trailer */
    uint32_t det_id;
    uint16_t fed_id;
    uint16_t type; /* enum trk_fed_error_type */
};

#endif
