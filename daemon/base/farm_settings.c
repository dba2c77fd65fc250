/* The keys under `farm`. */
#include <string.h>

#include "daemon/base/settings.h"
#include "daemon/base/slot_set.h"
#include "reco/api/setting_rows.h"

#define WORD_CHARS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool check_server(const void *value, struct trk_error *error)
{
    const char *url = value;
    if (strchr(url, '@'))
        return trk_fail(error, "a URL would show its password in the log; use 'user' and 'password_file'");
    const char *host =
        starts_with(url, "http://") || starts_with(url, "https://") ? strstr(url, "//") + 2 : "";
    const size_t length = strspn(host, WORD_CHARS ":[]");
    return (length > 0 && (host[length] == '\0' || strcmp(host + length, "/") == 0)) ||
           trk_fail(error, "'%s' is not http://HOST:PORT or https://HOST:PORT", url);
}

bool trk_farm_check_access(const struct trk_farm_settings *farm, struct trk_error *error)
{
    for (uint32_t i = 0; i < farm->etcd_count; i++) {
        if (!check_server(farm->etcd[i], error))
            return false;
        if ((*farm->ca_file || *farm->cert_file) && !starts_with(farm->etcd[i], "https://"))
            return trk_fail(error, "certificates are given, but %s is not https://", farm->etcd[i]);
    }
    if (!*farm->name || farm->name[strspn(farm->name, WORD_CHARS)] != '\0')
        return trk_fail(error, "the name '%s' must be made of letters, digits, '.', '_' and '-'", farm->name);
    if (!*farm->cert_file != !*farm->key_file)
        return trk_fail(error, "a certificate and its key go together");
    return !*farm->user == !*farm->password_file || trk_fail(error, "a user and a password file go together");
}

bool trk_farm_check(const void *value, struct trk_error *error)
{
    const struct trk_farm_settings *farm = value;
    if ((farm->etcd_count == 0) != (farm->slots == 0))
        return trk_fail(error, "needs both 'etcd', a list of URLs, and 'slots', their number");
    return trk_farm_check_access(farm, error);
}

#define OWNER struct trk_farm_settings
const struct trk_setting trk_farm_settings_table[] = {
    {"etcd", TEXTS(etcd, etcd_count), .check = check_server,
     .help = "The servers, as http://HOST:PORT or https://HOST:PORT. Empty: this node is in no farm."},
    {"name", TEXT(name, "default"), .help = "Tells apart the farms that share an etcd."},
    {"slots", NUMBER(slots, "0", 0, TRK_MAX_FARM_SLOTS),
     .help = "How many slots the sources deal their events over. The same on every node."},
    {"lease_s", NUMBER(lease_s, "5", 2, 3600),
     .help = "A node that is silent for this long loses its slots."},
    {"history_h", NUMBER(history_h, "48", 0, 8760),
     .help = "How long etcd keeps each section's counts, for `trackctl farm sections`. 0 saves none."},
    {"ca_file", PATH(ca_file),
     .help = "The authority that signed the servers' certificates. Empty: the system's."},
    {"cert_file", PATH(cert_file), .help = "This node's certificate, if the servers ask for one."},
    {"key_file", PATH(key_file), .help = "That certificate's key."},
    {"user", TEXT(user, ""), .help = "The etcd user, who must be allowed to read and write /trackd/NAME/."},
    {"password_file", PATH(password_file), .help = "Has that user's password on its first line."},
    {0},
};
#undef OWNER
