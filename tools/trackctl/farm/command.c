/* trackctl farm: shows and steers the nodes of a farm, through etcd. */
#include <stdlib.h>
#include <sysexits.h>

#include "daemon/config/config.h"
#include "tools/cli/commands.h"
#include "tools/trackctl/farm/farm.h"

enum {
    DRAIN_TIMEOUT_S = 80
};

struct request {
    const char *action, *config_path;
    struct trk_text_list servers;
    const char *name, *ca_file, *cert_file, *key_file, *user, *password_file;
    struct trk_farm_client client;
};

#define AT(field) offsetof(struct request, field)

static const struct trk_option options[] = {
    {"ACTION", NULL, TRK_OPTION_TEXT, AT(action), "status, reload, drain or sections",
     .default_text = "status"},
    {"--config", "FILE", TRK_OPTION_TEXT, AT(config_path),
     .help = "Any node's configuration, for its keys under farm"},
    {"--etcd", "URL", TRK_OPTION_TEXT_LIST, AT(servers), .help = "Or a server; may be repeated"},
    {"--name", "NAME", TRK_OPTION_TEXT, AT(name), .help = "The farm's name"},
    {"--ca-file", "FILE", TRK_OPTION_TEXT, AT(ca_file),
     .help = "The authority that signed the servers' certificates"},
    {"--cert-file", "FILE", TRK_OPTION_TEXT, AT(cert_file), .help = "A certificate to show to the servers"},
    {"--key-file", "FILE", TRK_OPTION_TEXT, AT(key_file), .help = "Its key"},
    {"--user", "NAME", TRK_OPTION_TEXT, AT(user), .help = "The etcd user"},
    {"--password-file", "FILE", TRK_OPTION_TEXT, AT(password_file), .help = "Has that user's password"},
    {"--node", "ID", TRK_OPTION_U64, AT(client.node_id), "The node to drain", .max = UINT32_MAX},
    {"--run", "R", TRK_OPTION_U64, AT(client.run),
     "For reload and sections; by default the current one, and the highest", .min = 1, .max = UINT32_MAX},
    {"--section", "N", TRK_OPTION_U64, AT(client.section),
     "The first section to run on what is reloaded; by default the one after the next", .max = UINT32_MAX},
    {"--json", NULL, TRK_OPTION_FLAG, AT(client.json),
     .help = "For status and sections: print one JSON object"},
    {"--timeout", "S", TRK_OPTION_NUMBER, AT(client.timeout_s), "Longest wait for the nodes' answers",
     .min = 0.001, .max = 1e6},
    {0},
};

static const char description[] =
    "Shows and steers the nodes of a farm, through etcd. The actions:\n"
    "  status    Each node's slots, rate, hashes and faults. Exits 1 if a node is silent, a slot is not "
    "held,\n"
    "            or the hashes differ.\n"
    "  reload    All nodes read their cuts and conditions again, and switch at one section. If any refuses,\n"
    "            none switches, and it exits 78.\n"
    "  drain     One node hands its slots to the others, finishes its events and exits.\n"
    "  sections  Whether each announced event of a run got a result. Exits 1 unless that is certain.";

int trk_farm_drain(struct trk_farm_client *client)
{
    const json_int_t node_id = (json_int_t)client->node_id;
    if (!trk_roster_find(&client->roster, node_id))
        return trk_complain("farm", EX_UNAVAILABLE, "farm %s has no node %lld", client->settings.name,
                            node_id);
    json_t *nodes =
        trk_farm_ask(client, json_pack("{ss sI}", "kind", "drain", "node_id", node_id), DRAIN_TIMEOUT_S);
    if (!nodes)
        return trk_farm_unavailable(client);
    const json_t *node = json_array_get(nodes, 0);
    int exit_code = EXIT_SUCCESS;
    if (json_object_get(node, "ok"))
        printf("node %lld %s\n", node_id, trk_text_in(node, "text"));
    else
        exit_code = trk_complain("farm", EX_UNAVAILABLE, "node %lld has not answered", node_id);
    if (json_is_false(json_object_get(node, "ok")))
        exit_code = trk_complain("farm", EXIT_FAILURE, "the stop dropped events, or results were never read");
    json_decref(nodes);
    return exit_code;
}

static const struct action {
    const char *name;
    int (*run)(struct trk_farm_client *client);
    bool needs_nodes, takes_node, takes_run, takes_section, takes_json;
} actions[] = {
    {"status", trk_farm_status, .needs_nodes = true, .takes_json = true},
    {"reload", trk_farm_reload, .needs_nodes = true, .takes_run = true, .takes_section = true},
    {"drain", trk_farm_drain, .needs_nodes = true, .takes_node = true},
    {"sections", trk_farm_sections, .takes_run = true, .takes_json = true},
    {0},
};

static bool check_options(const struct action *action, struct trk_farm_client *client)
{
    const char *stray = client->node_id != TRK_NOT_GIVEN && !action->takes_node      ? "--node"
                        : client->run != TRK_NOT_GIVEN && !action->takes_run         ? "--run"
                        : client->section != TRK_NOT_GIVEN && !action->takes_section ? "--section"
                        : client->json && !action->takes_json                        ? "--json"
                                                                                     : NULL;
    if (stray)
        return trk_fail(&client->error, "%s does not take %s", action->name, stray);
    return !action->takes_node || client->node_id != TRK_NOT_GIVEN ||
           trk_fail(&client->error, "%s needs --node ID", action->name);
}

static bool override(char *setting, size_t room, const char *text, struct trk_error *error)
{
    return !text || (size_t)snprintf(setting, room, "%s", text) < room ||
           trk_fail(error, "'%.40s...' is longer than %zu bytes", text, room - 1);
}

#define OVERRIDE(field) override(farm->field, sizeof farm->field, request->field, error)

static bool apply_flags(struct request *request)
{
    struct trk_farm_settings *farm = &request->client.settings;
    struct trk_error *error = &request->client.error;
    if (request->servers.count > TRK_MAX_ETCD_SERVERS)
        return trk_fail(error, "there can be at most %d servers", TRK_MAX_ETCD_SERVERS);
    farm->etcd_count = request->servers.count > 0 ? request->servers.count : farm->etcd_count;
    for (uint32_t i = 0; i < request->servers.count; i++)
        if (!override(farm->etcd[i], sizeof farm->etcd[i], request->servers.items[i], error))
            return false;
    if (farm->etcd_count == 0)
        return trk_fail(error,
                        "name the farm's etcd with --etcd URL, or with --config and a file that has 'farm'");
    return OVERRIDE(name) && OVERRIDE(ca_file) && OVERRIDE(cert_file) && OVERRIDE(key_file) &&
           OVERRIDE(user) && OVERRIDE(password_file) && trk_farm_check_access(farm, error);
}

static bool read_settings(const char *path, struct trk_farm_client *client)
{
    trk_settings_defaults(trk_farm_settings_table, &client->settings, sizeof client->settings);
    struct trk_config *config = path ? trk_config_read(path, TRK_CONFIG_FOR_TOOL, &client->error) : NULL;
    const bool ok = config || !path;
    if (config)
        client->settings = config->daemon.farm;
    free(config);
    return ok;
}

static int perform(struct request *request)
{
    struct trk_farm_client *client = &request->client;
    const struct action *action = actions;
    while (action->name && strcmp(action->name, request->action) != 0)
        action++;
    if (!action->name)
        return trk_complain("farm", EX_USAGE, "no action '%s'; there are status, reload, drain and sections",
                            request->action);
    if (!read_settings(request->config_path, client))
        return trk_complain("farm", EX_CONFIG, "%s", client->error.text);
    if (!check_options(action, client) || !apply_flags(request))
        return trk_complain("farm", EX_USAGE, "%s", client->error.text);
    client->etcd = trk_etcd_open(&client->settings, &client->error);
    if (!client->etcd)
        return trk_complain("farm", EX_CONFIG, "%s", client->error.text);
    if (!trk_roster_read(&client->roster, client->etcd, &client->error))
        return trk_farm_unavailable(client);
    if (action->needs_nodes && client->roster.member_count == 0)
        return trk_complain("farm", EX_UNAVAILABLE, "farm %s has no nodes", client->settings.name);
    return action->run(client);
}

int trk_command_farm(int argc, char **argv)
{
    struct request *request = calloc(1, sizeof *request);
    if (!request)
        return trk_complain(argv[0], EX_OSERR, "no memory for the farm's roster");
    request->client.node_id = request->client.run = request->client.section = TRK_NOT_GIVEN;
    int exit_code;
    if (trk_parse_options(&(struct trk_command_line){description, options, request, NULL, NULL}, argc, argv,
                          &exit_code))
        exit_code = perform(request);
    json_decref(request->client.roster.requests);
    trk_etcd_close(request->client.etcd);
    free(request);
    return exit_code;
}
