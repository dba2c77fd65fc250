/* The daemon's own settings. The pipeline's are a table of its own, under the pipeline's name. */
#pragma once

#include "reco/api/batch.h"
#include "reco/base/error.h"

#define TRK_MAX_INPUTS 128
#define TRK_MAX_OUTPUTS 16
#define TRK_MAX_SOURCES 256
#define TRK_MAX_SLOTS 256 /* that one node subscribes to */
#define TRK_MAX_ETCD_SERVERS 8
#define TRK_MAX_CPUS 1024
#define TRK_ENDPOINT_CHARS 256
#define TRK_NAME_CHARS 64
#define TRK_SHM_NAME_CHARS 96
#define TRK_PATH_CHARS 1024
#define TRK_HTTP_FIRST_PORT 9730

enum trk_input_socket {
    TRK_INPUT_SUB,
    TRK_INPUT_PULL,
};

enum trk_output_socket {
    TRK_OUTPUT_PUB,
    TRK_OUTPUT_PUSH,
};

enum trk_overload {
    TRK_OVERLOAD_AUTO, /* drop on PUB, block on PUSH */
    TRK_OVERLOAD_BLOCK,
    TRK_OVERLOAD_DROP,
};

enum trk_delivery_mode {
    TRK_DELIVERY_UNCONFIRMED,
    TRK_DELIVERY_CONFIRMED,
};

enum trk_gpu_wait {
    TRK_GPU_WAIT_SLEEP,
    TRK_GPU_WAIT_SPIN,
};

/* The side that binds is the CURVE server. All empty: no encryption. */
struct trk_curve_settings {
    char secret_key_file[TRK_PATH_CHARS];
    char client_keys_file[TRK_PATH_CHARS];
    char server_key[TRK_NAME_CHARS];
};

struct trk_input_settings {
    char endpoint[TRK_ENDPOINT_CHARS];
    uint32_t socket; /* enum trk_input_socket */
    bool bind;
    uint64_t max_message_bytes;
    uint64_t queue_bytes;
    char users[TRK_ENDPOINT_CHARS];
    struct trk_curve_settings curve;
};

struct trk_output_settings {
    char endpoint[TRK_ENDPOINT_CHARS];
    uint32_t socket; /* enum trk_output_socket */
    bool bind;
    uint32_t overload; /* enum trk_overload */
    char group[TRK_NAME_CHARS];
    uint32_t prescale;
    struct trk_selection select;
    bool hits;
    bool errors;
    uint32_t reader_timeout_ms;
    bool confirmed;
    uint64_t queue_bytes;
    char users[TRK_ENDPOINT_CHARS];
    struct trk_curve_settings curve;
};

struct trk_batch_settings {
    uint32_t events;
    uint64_t bytes;
    uint32_t timeout_us;
    uint32_t pool;
};

struct trk_building_settings {
    uint32_t sources[TRK_MAX_SOURCES];
    uint32_t source_count;
    uint32_t timeout_ms;
    uint64_t bytes_per_source;
};

struct trk_run_settings {
    uint32_t section_timeout_ms;
    uint32_t run_timeout_ms;
};

struct trk_control_settings {
    char socket[TRK_PATH_CHARS];
    uint32_t drain_timeout_ms;
};

struct trk_fault_settings {
    char directory[TRK_PATH_CHARS];
    uint64_t quota_bytes;
    uint32_t stuck_timeout_ms;
};

struct trk_http_settings {
    bool enabled;
    char address[TRK_NAME_CHARS];
    uint32_t port; /* 0: the first free one from TRK_HTTP_FIRST_PORT on */
};

struct trk_farm_settings {
    char etcd[TRK_MAX_ETCD_SERVERS][TRK_ENDPOINT_CHARS];
    uint32_t etcd_count;
    char name[TRK_NAME_CHARS];
    uint32_t slots; /* 0 outside a farm */
    uint32_t lease_s;
    uint32_t history_h;
    char ca_file[TRK_PATH_CHARS], cert_file[TRK_PATH_CHARS], key_file[TRK_PATH_CHARS];
    char user[TRK_NAME_CHARS];
    char password_file[TRK_PATH_CHARS];
};

/* Some hundreds of kilobytes: not for the stack. */
struct trk_daemon_settings {
    char conditions[TRK_PATH_CHARS];
    char calibration[TRK_PATH_CHARS];
    uint32_t backend; /* enum trk_backend_kind */
    char device[TRK_NAME_CHARS];
    uint32_t streams;
    uint32_t gpu_wait; /* enum trk_gpu_wait */
    bool busy_poll;
    uint32_t delivery; /* enum trk_delivery_mode */
    uint32_t node_id;
    uint32_t cpus[TRK_MAX_CPUS];
    uint32_t cpu_count;
    uint32_t slots[TRK_MAX_SLOTS];
    uint32_t slot_count;
    struct trk_farm_settings farm;
    struct trk_input_settings inputs[TRK_MAX_INPUTS];
    uint32_t input_count;
    struct trk_output_settings outputs[TRK_MAX_OUTPUTS];
    uint32_t output_count;
    struct trk_batch_settings batch;
    struct trk_building_settings building;
    struct trk_run_settings runs;
    struct trk_control_settings control;
    struct trk_fault_settings faults;
    struct trk_http_settings http;
};

extern const struct trk_setting trk_daemon_settings_table[];
extern const struct trk_setting trk_farm_settings_table[];

/* Both check a struct trk_farm_settings: all of it, or only what a client of etcd needs. */
bool trk_farm_check(const void *value, struct trk_error *error);
bool trk_farm_check_access(const struct trk_farm_settings *farm, struct trk_error *error);

/* Checks that the keys suit a socket that binds, or one that connects. */
bool trk_curve_check(const struct trk_curve_settings *curve, bool binds, struct trk_error *error);

/* Checks that only shm:// has users, and only the other kinds of endpoint keys. Either may be NULL. */
bool trk_access_check(const char *endpoint, const struct trk_curve_settings *curve, const char *users,
                      struct trk_error *error);

static inline bool trk_output_is_confirmed(const struct trk_daemon_settings *settings,
                                           const struct trk_output_settings *output)
{
    return settings->delivery == TRK_DELIVERY_CONFIRMED && output->confirmed;
}

/* Bit p is set if the output carries the pipeline's product p. */
uint32_t trk_output_products(const struct trk_output_settings *output, const struct trk_pipeline *pipeline);

/* The engine that these settings ask for. The result points into `settings`. */
struct trk_engine_options trk_daemon_engine_options(const struct trk_daemon_settings *settings,
                                                    const struct trk_pipeline *pipeline);

/* Accepts tcp://HOST:PORT, ipc://PATH and shm://NAME. libzmq itself accepts much that it should not. */
bool trk_endpoint_check(const char *endpoint, struct trk_error *error);

/* Also checks that libzmq can bind it on this machine, or connect to it. */
bool trk_endpoint_check_use(const char *endpoint, bool binds, struct trk_error *error);
/* Whether the socket must be one for IPv6. May wait for the name service. */
bool trk_endpoint_needs_ipv6(const char *endpoint, bool binds);

/* The PATH of ipc://PATH, or NULL. */
const char *trk_endpoint_ipc_path(const char *endpoint);
/* The NAME of shm://NAME, or NULL. */
const char *trk_endpoint_shm_name(const char *endpoint);

/* Appends a uid_t for each user name or number in the text. Commas or spaces part them. */
bool trk_users_read(const char *text, struct trk_buffer *users, struct trk_error *error);
