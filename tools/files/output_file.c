#include "tools/files/output_file.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

bool trk_make_folder(const char *path, struct trk_error *error)
{
    char prefix[PATH_MAX];
    size_t length = strlen(path);
    if (length >= sizeof prefix)
        return trk_fail(error, "the folder's name is too long: %s", path);
    for (size_t end = 1; end <= length; end++) {
        if (end < length && path[end] != '/')
            continue;
        memcpy(prefix, path, end);
        prefix[end] = '\0';
        if (mkdir(prefix, 0777) != 0 && errno != EEXIST)
            return trk_fail(error, "cannot make the folder %s: %s", prefix, strerror(errno));
    }
    return true;
}

static bool join_path(char path[PATH_MAX], const char *folder, const char *name, struct trk_error *error)
{
    return snprintf(path, PATH_MAX, "%s%s%s", folder ? folder : "", folder ? "/" : "", name) < PATH_MAX ||
           trk_fail(error, "the path of %s is too long", name);
}

bool trk_output_spares_input(const char *folder, const char *name, const char *input_path,
                             struct trk_error *error)
{
    char path[PATH_MAX];
    struct stat output;
    struct stat input;
    if (!join_path(path, folder, name, error))
        return false;
    if (stat(path, &output) == 0 && stat(input_path, &input) == 0 && S_ISREG(input.st_mode) &&
        output.st_dev == input.st_dev && output.st_ino == input.st_ino)
        return trk_fail(error, "writing %s would destroy the input; choose another place", path);
    return true;
}

bool trk_output_open(struct trk_output_file *file, const char *folder, const char *name,
                     struct trk_error *error)
{
    if (!join_path(file->path, folder, name, error))
        return false;
    file->stream = fopen(file->path, "wbe");
    return file->stream || trk_fail(error, "cannot create %s: %s", file->path, strerror(errno));
}

bool trk_output_check(const struct trk_output_file *file, struct trk_error *error)
{
    return !ferror(file->stream) || trk_fail(error, "cannot write %s: %s", file->path, strerror(errno));
}

bool trk_output_close(struct trk_output_file *file, struct trk_error *error)
{
    if (!file->stream)
        return true;
    bool ok = !ferror(file->stream);
    ok = fclose(file->stream) == 0 && ok;
    file->stream = NULL;
    return ok || trk_fail(error, "cannot write %s: %s", file->path, strerror(errno));
}

bool trk_put_json(FILE *file, json_t *value, size_t flags, struct trk_error *error)
{
    const bool ok = json_dumpf(value, file, flags | JSON_REAL_PRECISION(10)) == 0 && fputc('\n', file) != EOF;
    json_decref(value);
    return ok || trk_fail(error, "cannot write JSON: %s", strerror(errno));
}
