#include "daemon/delivery/repeats.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAGIC "TRKDHAD1"

enum {
    BLOCK_NUMBERS = 512,
    SETS = 16381, /* a prime, as a node's event numbers come in strides */
    WAYS = 8,
};

struct block {
    struct trk_repeat_key key; /* its number is divided by BLOCK_NUMBERS */
    uint64_t used;             /* the value of `additions` at the last one here */
    uint64_t bits[BLOCK_NUMBERS / 64];
};

struct trk_repeats {
    char magic[sizeof MAGIC - 1];
    uint64_t additions;
    struct block sets[SETS][WAYS];
};

/* The file's room is reserved, because a full disk would otherwise show as SIGBUS. */
static bool prepare_file(int file, const char *path, struct trk_error *error)
{
    char magic[sizeof MAGIC] = "";
    ssize_t bytes = pread(file, magic, sizeof magic - 1, 0);
    if (bytes > 0 && strcmp(magic, MAGIC) != 0)
        return trk_fail(error, "%s is not a file in which a reader remembers its events", path);
    if (flock(file, LOCK_EX | LOCK_NB) != 0)
        return trk_fail(error, "%s is in use by another reader", path);
    return (pwrite(file, MAGIC, strlen(MAGIC), 0) > 0 &&
            (errno = posix_fallocate(file, 0, sizeof(struct trk_repeats))) == 0) ||
           trk_fail(error, "cannot write %s: %s", path, strerror(errno));
}

struct trk_repeats *trk_repeats_open(const char *path, struct trk_error *error)
{
    int file = path ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666) : -1;
    void *table = MAP_FAILED;
    if (path && file < 0)
        trk_fail(error, "cannot open %s: %s", path, strerror(errno));
    else if (!path || prepare_file(file, path, error)) {
        /* The mapping keeps the file's lock. Populating it keeps the reader's memory flat. */
        table = mmap(NULL, sizeof(struct trk_repeats), PROT_READ | PROT_WRITE,
                     MAP_POPULATE | (path ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS), file, 0);
        if (table == MAP_FAILED)
            trk_fail(error, "no memory to remember events: %s", strerror(errno));
    }
    if (file >= 0)
        close(file);
    return table == MAP_FAILED ? NULL : table;
}

void trk_repeats_close(struct trk_repeats *repeats)
{
    if (repeats)
        munmap(repeats, sizeof *repeats);
}

static size_t set_of(struct trk_repeat_key key)
{
    return (key.number / BLOCK_NUMBERS + key.type + key.run * UINT64_C(2654435761)) % SETS;
}

static bool holds(const struct block *block, struct trk_repeat_key key)
{
    return block->key.number == key.number / BLOCK_NUMBERS && block->key.run == key.run &&
           block->key.type == key.type;
}

bool trk_repeats_has(const struct trk_repeats *repeats, struct trk_repeat_key key)
{
    const struct block *set = repeats->sets[set_of(key)];
    for (const struct block *block = set; block < set + WAYS; block++)
        if (holds(block, key))
            return block->bits[key.number % BLOCK_NUMBERS / 64] >> key.number % 64 & 1;
    return false;
}

void trk_repeats_add(struct trk_repeats *repeats, struct trk_repeat_key key)
{
    struct block *set = repeats->sets[set_of(key)];
    struct block *block = set;
    for (struct block *other = set + 1; other < set + WAYS && !holds(block, key); other++)
        if (holds(other, key) || other->used < block->used)
            block = other;
    if (!holds(block, key)) {
        /* The bits go first, so that a process that is killed here leaves none under the new key. */
        explicit_bzero(block->bits, sizeof block->bits);
        block->key = (struct trk_repeat_key){key.type, key.run, key.number / BLOCK_NUMBERS};
    }
    block->used = ++repeats->additions;
    block->bits[key.number % BLOCK_NUMBERS / 64] |= UINT64_C(1) << key.number % 64;
}
