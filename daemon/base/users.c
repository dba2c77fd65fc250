#include "daemon/base/settings.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>

#define SEPARATORS ", \t"

static bool find_user(const char *name, uid_t *user, struct trk_error *error)
{
    char *end;
    unsigned long number = strtoul(name, &end, 10);
    char room[16384];
    struct passwd entry;
    struct passwd *found = NULL;
    if (*end == '\0' && number < UINT32_MAX)
        *user = (uid_t)number;
    else if (getpwnam_r(name, &entry, room, sizeof room, &found) == 0 && found)
        *user = found->pw_uid;
    else
        return trk_fail(error, "this machine has no user '%s'", name);
    return true;
}

bool trk_users_read(const char *text, struct trk_buffer *users, struct trk_error *error)
{
    char *names = strdup(text);
    char *rest = NULL;
    bool ok = names || trk_fail(error, "out of memory");
    for (char *name = ok ? strtok_r(names, SEPARATORS, &rest) : NULL; ok && name;
         name = strtok_r(NULL, SEPARATORS, &rest)) {
        uid_t user;
        ok = find_user(name, &user, error) &&
             (trk_buffer_append(users, &user, sizeof user) || trk_fail(error, "out of memory"));
    }
    free(names);
    return ok;
}
