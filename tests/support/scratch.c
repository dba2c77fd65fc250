#include "tests/support/scratch.h"

#include <criterion/criterion.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static char folder[PATH_MAX];

/* Keeps returned strings reachable, so that the leak checker does not report them. */
static struct kept {
    struct kept *next;
    char bytes[];
} * all_kept;

static char *keep(size_t bytes)
{
    struct kept *kept = calloc(1, sizeof *kept + bytes);
    cr_assert_not_null(kept);
    kept->next = all_kept;
    all_kept = kept;
    return kept->bytes;
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_folder(void)
{
    nftw(folder, remove_one, 4, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_folder(void)
{
    if (!folder[0]) {
        const char *parent = getenv("TMPDIR");
        (void)snprintf(folder, sizeof folder, "%s/trackd-test-XXXXXX", parent && *parent ? parent : "/tmp");
        cr_assert_not_null(mkdtemp(folder));
        cr_assert_eq(atexit(remove_folder), 0);
    }
    return folder;
}

const char *scratch_path(const char *name)
{
    char *path = keep(PATH_MAX);
    cr_assert_lt(snprintf(path, PATH_MAX, "%s/%s", scratch_folder(), name), PATH_MAX);
    return path;
}

const char *scratch_write(const char *name, const void *data, size_t bytes)
{
    const char *path = scratch_path(name);
    FILE *file = fopen(path, "wbe");
    cr_assert_not_null(file, "cannot create %s", path);
    cr_assert(bytes == 0 || fwrite(data, 1, bytes, file) == bytes);
    cr_assert_eq(fclose(file), 0);
    return path;
}

struct trk_bytes scratch_read(const char *name)
{
    struct stat status = {0};
    FILE *file = fopen(scratch_path(name), "rbe");
    cr_assert(file && fstat(fileno(file), &status) == 0, "cannot open %s", name);
    char *data = keep((size_t)status.st_size + 1);
    const size_t size = fread(data, 1, (size_t)status.st_size, file);
    cr_assert_eq(fclose(file), 0);
    return (struct trk_bytes){(const uint8_t *)data, size};
}

const char *scratch_text(const char *name)
{
    return (const char *)scratch_read(name).data;
}
