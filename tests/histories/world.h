/* A farm without sockets, threads or a real clock. The nodes run the daemon's own code from trk_admit_message
 * to the batcher, and its accounting and sharing of slots. Every link runs the real outbox and inbox. The
 * network, the engine, etcd and the loops of the threads are simulated. */
#pragma once

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "daemon/delivery/outbox.h"
#include "daemon/delivery/repeats.h"
#include "daemon/farm/roster.h"
#include "daemon/input/admit_message.h"
#include "reco/base/random.h"

#define MS TRK_NS_PER_MS
#define STEP_NS (20 * MS)
#define LEASE_S 5

enum {
    MAX_SOURCES = 3,
    MAX_NODES = 3,
    MAX_SLOTS = 4,
    MAX_RUNS = 2,
    MAX_EVENTS = 60, /* of a run */
    UNKNOWN_SOURCE = 99,
};

/* What a history may do to the messages of a link. */
enum hazard {
    LOSSES = 1,
    REPEATS = 2,
    REORDERING = 4,
    STRAYS = 8,
    LONG_DELAYS = 16,
    SOURCE_RESTARTS = 32,
};

struct packet {
    STAILQ_ENTRY(packet) in_queue;
    uint64_t due_ns;
    size_t size;
    uint8_t data[];
};

STAILQ_HEAD(packets, packet);

struct link {
    struct packets down, up;
    bool is_connected;
    uint64_t paused_until_ns, redial_ns;
    uint64_t receiver_id;
    uint32_t wanted_slots, taken_slots; /* bits: as the receiver and as the sender sees them */
    uint64_t heard_ns;
    struct sender *sender;
};

struct sender {
    struct trk_frame_pool frames;
    struct trk_outbox *outbox; /* NULL without confirmed delivery */
    struct link links[MAX_NODES];
};

struct source {
    struct sender sender;
    struct trk_header header;
    uint64_t sequences[MAX_SLOTS], events[MAX_SLOTS], fragments[MAX_SLOTS];
    uint32_t runs_done, next_event;
    uint32_t budget; /* of unconfirmed messages */
    uint64_t due_ns;
};

struct job {
    STAILQ_ENTRY(job) in_queue;
    struct trk_batch_entry entry;
    uint64_t due_ns, bytes;
    uint8_t body[];
};

enum node_state {
    NODE_ABSENT,
    NODE_RUNNING,
    NODE_LEAVING,
    NODE_DRAINING,
    NODE_DYING, /* nothing that it sends leaves any more */
};

struct node {
    enum node_state state;
    uint64_t start_ns, frozen_until_ns, poll_ns, deadline_ns;
    int64_t lease;
    struct trk_path_state path;
    struct trk_input_stage stage;
    struct trk_input *inputs[MAX_SOURCES];
    STAILQ_HEAD(, job) jobs;
    struct sender output;
    /* The model's counts, and the sum of the node's summaries. */
    uint64_t messages, fragments, fragments_in_results, results;
    struct trk_full_summary totals;
    uint64_t sections_by_deadline, aborted_runs;
};

/* The body of a fragment. */
struct tag {
    struct trk_section_header section;
    uint32_t run, event, source, part;
};

struct event_model {
    uint32_t fragments_delivered, results, incomplete_results, set_aside_results;
};

struct world {
    uint64_t seed, now_ns;
    struct trk_random random;
    bool is_confirmed;
    uint32_t hazards;
    uint32_t source_count, node_count, slot_count, run_count, first_run, event_count, section_events,
        part_count;
    uint32_t deadly_event; /* 0 for none */
    struct trk_daemon_settings settings;
    struct source sources[MAX_SOURCES];
    struct node nodes[MAX_NODES];
    struct trk_roster roster;
    struct trk_inbox reader_inboxes[MAX_NODES];
    uint64_t reader_start_ns;
    /* For the model. */
    struct event_model events[MAX_RUNS][MAX_EVENTS * MAX_SOURCES + 1];
    uint64_t lost_messages, lost_survivals;
    bool has_forged_end; /* a stray RUN_END that cannot be told from a real one */
    bool has_reopened_run[MAX_RUNS];
    bool has_closed_run[MAX_RUNS];
};

extern struct world world;
extern struct trk_repeats *readers_memory;
extern bool is_verbose;

#define TELL(...)                                                                                            \
    (is_verbose ? (printf("%7.2f s  ", (double)world.now_ns / 1e9), printf(__VA_ARGS__), putchar('\n')) : 0)
#define EXPECT(condition, ...)                                                                               \
    ((condition) ? (void)0                                                                                   \
                 : (printf("seed %" PRIu64 ": ", world.seed), printf(__VA_ARGS__), fail(#condition)))
_Noreturn void fail(const char *condition);

/* history.c */
uint32_t below(uint32_t limit);
bool one_in(uint32_t count);
void run_history(uint64_t seed);

/* network.c */
void open_sender(struct sender *sender, uint32_t slot_count, void (*settle)(void *token, bool confirmed));
void close_sender(struct sender *sender);
/* Takes the sections after the header. The frame goes to the outbox, or straight to the links. */
void send_message(struct sender *sender, struct trk_header header, struct trk_bytes sections, void *token);
void poll_sender(struct sender *sender);
void put_packet(struct packets *queue, struct trk_bytes bytes, uint64_t delay_ns);
/* NULL if none is due. The caller frees it. */
struct packet *take_packet(struct link *link, struct packets *queue);
/* The receiver's side: connects if it can, subscribes to the slots, and sends what the inbox has. */
void serve_link(struct link *link, uint32_t slots, struct trk_inbox *inbox);
/* With `is_orderly`, the sender still gets all that the receiver has sent. */
void break_link(struct link *link, bool is_orderly);

/* source.c */
void start_source(uint32_t index);
void step_source(struct source *source);
void restart_source(struct source *source);
bool is_source_done(const struct source *source);
void send_stray(struct source *source);

/* node.c */
void step_node(struct node *node);
void kill_node(struct node *node, bool is_orderly);
void stop_node(struct node *node);
bool is_node_idle(struct node *node);
/* engine.c */
void run_jobs(struct node *node, uint64_t until_ns);
/* membership.c */
void poll_roster(struct node *node);
void expire_leases(void);

/* model.c */
void note_delivery(struct node *node, struct trk_bytes message);
void note_result(uint32_t run, uint64_t number, uint32_t flags, uint16_t status);
void note_closed(struct node *node, const struct trk_closed *closed);
void check_books(const struct node *node);
void check_events(void);
void step_reader(void);
