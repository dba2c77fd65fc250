#include "daemon/base/settings.h"

#include <arpa/inet.h>

#include "reco/api/setting_rows.h"

#define KIB 1024.0
#define DAY_MS 86400e3
#define USERS_HELP                                                                                           \
    "For shm://: who may be at the other end, beside the daemon's own user and root. Names or numbers, "     \
    "with commas."

static const char *const input_sockets[] = {"sub", "pull", NULL};
static const char *const output_sockets[] = {"pub", "push", NULL};
static const char *const overloads[] = {"auto", "block", "drop", NULL};
static const char *const deliveries[] = {"unconfirmed", "confirmed", NULL};
static const char *const gpu_waits[] = {"sleep", "spin", NULL};

static bool check_endpoint(const void *value, struct trk_error *error)
{
    return trk_endpoint_check(value, error);
}

static bool check_users(const void *value, struct trk_error *error)
{
    struct trk_buffer users = {0};
    bool ok = trk_users_read(value, &users, error);
    trk_buffer_free(&users);
    return ok;
}

static bool check_input(const void *value, struct trk_error *error)
{
    const struct trk_input_settings *input = value;
    return trk_access_check(input->endpoint, &input->curve, input->users, error) &&
           trk_curve_check(&input->curve, input->bind, error);
}

static bool check_output(const void *value, struct trk_error *error)
{
    const struct trk_output_settings *output = value;
    return trk_access_check(output->endpoint, &output->curve, output->users, error) &&
           trk_curve_check(&output->curve, output->bind, error);
}

static bool check_building(const void *value, struct trk_error *error)
{
    const struct trk_building_settings *building = value;
    for (uint32_t i = 0; i < building->source_count; i++)
        for (uint32_t j = 0; j < i; j++)
            if (building->sources[i] == building->sources[j])
                return trk_fail(error, "source %u is listed twice", building->sources[i]);
    return true;
}

static bool check_address(const void *value, struct trk_error *error)
{
    struct in6_addr address;
    return inet_pton(AF_INET, value, &address) == 1 || inet_pton(AF_INET6, value, &address) == 1 ||
           trk_fail(error, "'%s' is not a numeric address, such as 127.0.0.1", (const char *)value);
}

#define OWNER struct trk_curve_settings
static const struct trk_setting curve_table[] = {
    {"secret_key_file", PATH(secret_key_file),
     .help = "This side's secret key, from `trackctl keygen`. Turns CURVE on."},
    {"client_keys_file", PATH(client_keys_file),
     .help = "On a socket that binds: the public keys that may connect, one a line."},
    {"server_key", TEXT(server_key, ""),
     .help = "On a socket that connects: the public key of the far side."},
    {0},
};
#undef OWNER

#define OWNER struct trk_input_settings
static const struct trk_setting input_table[] = {
    {"endpoint", TEXT(endpoint, NULL), .check = check_endpoint,
     .help = "tcp://HOST:PORT, ipc://PATH or shm://NAME."},
    {"socket", CHOICE(socket, "sub", input_sockets), .help = "The ZeroMQ socket type."},
    {"bind", BOOL(bind, "false"), .help = "Bind instead of connecting."},
    {"max_message_size", SIZE(max_message_bytes, "0", 0),
     .help =
         "A larger message resets the connection. 0: 64 MiB, or the batch size plus 1 MiB if that is more."},
    {"queue_size", SIZE(queue_bytes, "1GiB", KIB),
     .help = "What libzmq may hold for each peer if every message has the largest size; never under two "
             "messages. For shm://: the most memory that a source may share."},
    {"users", TEXT(users, ""), .check = check_users, .help = USERS_HELP},
    {"curve", GROUP(curve, curve_table), .help = "Encryption and access control."},
    {0},
};
#undef OWNER

#define OWNER struct trk_output_settings
static const struct trk_setting output_table[] = {
    {"endpoint", TEXT(endpoint, NULL), .check = check_endpoint,
     .help = "tcp://HOST:PORT, ipc://PATH or shm://NAME."},
    {"socket", CHOICE(socket, "pub", output_sockets), .help = "The ZeroMQ socket type."},
    {"bind", BOOL(bind, "true"), .help = "Bind instead of connecting."},
    {"overload", CHOICE(overload, "auto", overloads),
     .help = "What to do when the reader is slow or absent. auto: drop on pub, block on push."},
    {"group", TEXT(group, ""),
     .help = "Outputs with the same group share the events; one with none gets all."},
    {"prescale", NUMBER(prescale, "1", 1, UINT32_MAX),
     .help = "Send one in this many of the output's events."},
    {"select", GROUP(select, trk_selection_table),
     .help = "Which tracks and events to send. A track must pass every cut that is set."},
    {"hits", BOOL(hits, "false"), .help = "Also send hits, on the topic HITS."},
    {"errors", BOOL(errors, "false"), .help = "Also send unpacking errors, on the topic ERRS."},
    {"confirmed", BOOL(confirmed, "true"),
     .help =
         "With confirmed delivery, whether this output's reader must confirm. Set it to false for monitors."},
    {"queue_size", SIZE(queue_bytes, "1GiB", KIB),
     .help = "The most that may wait to be sent, or to be confirmed."},
    {"users", TEXT(users, ""), .check = check_users, .help = USERS_HELP},
    {"reader_timeout_ms", NUMBER(reader_timeout_ms, "0", 0, DAY_MS),
     .help =
         "Disconnect a TCP reader that has taken nothing for this long, be it dead or only stalled. 0: the "
         "kernel gives up on a dead host after about 16 minutes."},
    {"curve", GROUP(curve, curve_table), .help = "Encryption and access control."},
    {0},
};
#undef OWNER

#define OWNER struct trk_batch_settings
static const struct trk_setting batch_table[] = {
    {"events", NUMBER(events, "0", 0, UINT16_MAX),
     .help = "Events in a full batch. 0: the pipeline's choice for the back end."},
    {"size", SIZE(bytes, "0", 0),
     .help = "Raw bytes in a full batch, and so in the largest event. 0: the pipeline's choice."},
    {"timeout_us", NUMBER(timeout_us, "100", 0, 60e6),
     .help = "An idle stream takes a batch that is not full once its first event is this old."},
    {"pool", NUMBER(pool, "0", 0, 1024), .help = "Batches in all. 0: four more than there are streams."},
    {0},
};
#undef OWNER

#define OWNER struct trk_building_settings
static const struct trk_setting building_table[] = {
    {"sources", NUMBERS(sources, source_count, UINT32_MAX),
     .help = "Ids of the sources that each send a share of every event. Empty: events arrive built."},
    {"timeout_ms", NUMBER(timeout_ms, "2000", 1, DAY_MS),
     .help = "How long an event waits for missing sources or parts. Pauses while the daemon is blocked."},
    {"memory_per_source", SIZE(bytes_per_source, "0", 0),
     .help = "A source with this much waiting is not read. 0: 64 MiB, or 1.25 times the batch size if that "
             "is more."},
    {0},
};
#undef OWNER

#define OWNER struct trk_run_settings
static const struct trk_setting run_table[] = {
    {"section_timeout_ms", NUMBER(section_timeout_ms, "5000", 1, DAY_MS),
     .help = "A section that should be over but lacks data closes after this much silence."},
    {"run_timeout_ms", NUMBER(run_timeout_ms, "300000", 1, DAY_MS),
     .help = "A run closes as aborted after this much silence."},
    {0},
};
#undef OWNER

#define OWNER struct trk_control_settings
static const struct trk_setting control_table[] = {
    {"socket", PATH(socket),
     .help = "Where `trackctl status`, `drain` and `reload` connect. Empty: $RUNTIME_DIRECTORY/control under "
             "systemd, else a private path that follows from this file's."},
    {"drain_timeout_ms", NUMBER(drain_timeout_ms, "30000", 1, DAY_MS),
     .help = "How long a stop waits for accepted events before it drops and counts them."},
    {0},
};
#undef OWNER

#define OWNER struct trk_fault_settings
static const struct trk_setting fault_table[] = {
    {"directory", PATH(directory),
     .help = "Where refused events and the input of a fault are saved. Empty: $STATE_DIRECTORY under "
             "systemd, else ~/.local/state/trackd."},
    {"quota", SIZE(quota_bytes, "1GiB", 0),
     .help = "The most that saved refused events may take there, and likewise the input of earlier faults. 0 "
             "saves no refused event."},
    {"stuck_timeout_ms", NUMBER(stuck_timeout_ms, "0", 0, DAY_MS),
     .help = "A batch that runs for longer is a fault. 0: 20 s on a GPU, 10 minutes on the CPU."},
    {0},
};
#undef OWNER

#define OWNER struct trk_http_settings
static const struct trk_setting http_table[] = {
    {"enabled", BOOL(enabled, "true"), .help = "Serve metrics and the status page."},
    {"address", TEXT(address, "127.0.0.1"), .check = check_address,
     .help = "The numeric address to listen on."},
    {"port", NUMBER(port, "0", 0, UINT16_MAX),
     .help = "0: the first free port from 9730 on, so that instances on one host do not collide."},
    {0},
};
#undef OWNER

#define OWNER struct trk_daemon_settings
const struct trk_setting trk_daemon_settings_table[] = {
    {"conditions", PATH(conditions), .help = "The pipeline's conditions. Empty: the built-in ones."},
    {"calibration", PATH(calibration),
     .help = "A file that `trackctl calibrate` writes. Its beam spot wins over the one here, and its masked "
             "modules are added."},
    {"backend", CHOICE(backend, "auto", trk_backend_names),
     .help = "auto takes cuda where it works, and says which it took."},
    {"device", TEXT(device, ""), .help = "The GPU's index, UUID or PCI address. Empty: the first."},
    {"streams", NUMBER(streams, "0", 0, 256),
     .help =
         "Batches in work at once: CUDA streams, or CPU threads. 0: the pipeline's choice, or every core."},
    {"gpu_wait", CHOICE(gpu_wait, "sleep", gpu_waits),
     .help = "How a stream's thread waits for the GPU. spin answers sooner and costs a core for each busy "
             "stream."},
    {"busy_poll", BOOL(busy_poll, "false"),
     .help = "Input, stream and output threads spin while idle. Cuts latency at low rates, and costs a core "
             "for each."},
    {"delivery", CHOICE(delivery, "unconfirmed", deliveries),
     .help = "confirmed: sources keep each event until the readers have its result, so a node's death loses "
             "nothing."},
    {"node_id", NUMBER(node_id, "0", 0, UINT32_MAX),
     .help = "The source id in every message that this daemon sends."},
    {"cpus", NUMBERS(cpus, cpu_count, TRK_MAX_CPUS - 1),
     .help = "The CPUs that the daemon's threads run on. Empty: all."},
    {"slots", NUMBERS(slots, slot_count, UINT32_MAX),
     .help = "The slots that sub inputs subscribe to. Empty: all."},
    {"farm", GROUP(farm, trk_farm_settings_table), .check = trk_farm_check,
     .help = "Slots that the nodes share out through etcd, in place of `slots`."},
    {"inputs", LIST(inputs, input_count, input_table), .min = 1, .check = check_input,
     .help = "Where raw data comes from. Each has its own socket and threads."},
    {"outputs", LIST(outputs, output_count, output_table), .min = 1, .check = check_output,
     .help = "Where results go. Each has its own socket and threads."},
    {"batch", GROUP(batch, batch_table), .help = "How events are gathered for the engine."},
    {"building", GROUP(building, building_table), .check = check_building,
     .help = "How fragments become events."},
    {"runs", GROUP(runs, run_table), .help = "Deadlines of runs and luminosity sections."},
    {"control", GROUP(control, control_table), .help = "The control socket, and stopping."},
    {"faults", GROUP(faults, fault_table), .help = "Refused events and the input of a fault, saved to disk."},
    {"http", GROUP(http, http_table), .help = "Prometheus metrics and the status page."},
    {0},
};
#undef OWNER

uint32_t trk_output_products(const struct trk_output_settings *output, const struct trk_pipeline *pipeline)
{
    uint32_t products = 1;
    for (uint32_t i = 1; i < pipeline->product_count; i++) {
        uint32_t type = pipeline->products[i].message_type;
        if ((type == TRK_TYPE_HITS && output->hits) || (type == TRK_TYPE_ERRORS && output->errors))
            products |= 1U << i;
    }
    return products;
}

struct trk_engine_options trk_daemon_engine_options(const struct trk_daemon_settings *settings,
                                                    const struct trk_pipeline *pipeline)
{
    struct trk_engine_options options = {
        .backend = (enum trk_backend_kind)settings->backend,
        .device = settings->device[0] ? settings->device : NULL,
        .streams = settings->streams,
        .capacity = {settings->batch.events, settings->batch.bytes},
        .blocking_wait = settings->gpu_wait == TRK_GPU_WAIT_SLEEP,
    };
    for (uint32_t i = 0; i < settings->output_count; i++)
        options.products |= trk_output_products(&settings->outputs[i], pipeline);
    return options;
}
