/* Joins the data path to the farm: it follows the slots, saves each section's counts, and answers
 * `trackctl farm`. For the main thread, but for trk_farm_node_read_stats. */
#pragma once

#include "daemon/service/data_path.h"

#define TRK_LONGEST_HANDOVER_S                                                                               \
    8 /* a successor that has just died keeps its place until its lease runs out                             \
       */

struct trk_farm_node;

/* The node joins the farm at one of the first ticks. */
struct trk_farm_node *trk_farm_node_start(const struct trk_daemon_settings *settings,
                                          struct trk_data_path *path, trk_stats_reader *read_stats,
                                          void *context, struct trk_error *error);
/* Returns true if the farm asks the node to drain. */
bool trk_farm_node_tick(struct trk_farm_node *node, bool is_healthy);
void trk_farm_node_read_stats(struct trk_farm_node *node, struct trk_daemon_stats *stats);

/* Hands the slots to the other nodes. A later tick drains the data path. */
void trk_farm_node_leave(struct trk_farm_node *node);
/* Once it has drained. */
void trk_farm_node_finish(struct trk_farm_node *node, bool is_lossless, const char *last_words);
/* Leaves the farm. It no longer needs the data path. */
void trk_farm_node_stop(struct trk_farm_node *node);

/* A reload of the farm has two steps. When this returns true, once, the caller reads the files and offers the
 * setup, or NULL with the reason. The node switches to it if the farm then says so. */
bool trk_farm_node_wants_setup(struct trk_farm_node *node);
void trk_farm_node_offer_setup(struct trk_farm_node *node, const struct trk_setup *setup,
                               const char *refusal);
/* The offered setup is about to be freed. */
void trk_farm_node_forget_setup(struct trk_farm_node *node);
