#include "daemon/dump/dump_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "reco/base/clock.h"
#include "trackd/recording.h"

static bool make_folder(const char *path)
{
    if (mkdir(path, 0750) == 0 || errno == EEXIST)
        return true;
    char parent[TRK_PATH_CHARS];
    (void)snprintf(parent, sizeof parent, "%s", path);
    return errno == ENOENT && make_folder(dirname(parent)) && (mkdir(path, 0750) == 0 || errno == EEXIST);
}

static bool write_whole(int descriptor, struct trk_bytes bytes, uint64_t offset)
{
    for (size_t done = 0; done < bytes.size;) {
        ssize_t written = pwrite(descriptor, bytes.data + done, bytes.size - done, (off_t)(offset + done));
        if (written < 0 && errno != EINTR)
            return false;
        done += written > 0 ? (size_t)written : 0;
    }
    return true;
}

bool trk_dump_file_append(struct trk_dump_file *file, struct trk_bytes head, struct trk_bytes rest,
                          struct trk_error *error)
{
    if (write_whole(file->descriptor, head, file->whole_bytes) &&
        write_whole(file->descriptor, rest, file->whole_bytes + head.size)) {
        file->whole_bytes += head.size + rest.size;
        return true;
    }
    trk_fail(error, "cannot write %s: %s", file->path, strerror(errno));
    if (ftruncate(file->descriptor, (off_t)file->whole_bytes) != 0)
        trk_dump_file_close(file); /* a truncated file is readable, but not if more is appended */
    return false;
}

bool trk_dump_file_open(struct trk_dump_file *file, const char *folder, const char *kind,
                        struct trk_result_record result, struct trk_error *error)
{
    static _Atomic unsigned files_made;
    char date[32];
    struct tm fields;
    time_t now = time(NULL);
    (void)strftime(date, sizeof date, "%Y%m%dT%H%M%SZ", gmtime_r(&now, &fields));
    (void)snprintf(file->path, sizeof file->path, "%s/%s-%s-%d-%u.rec", folder, kind, date, getpid(),
                   ++files_made);
    file->descriptor =
        make_folder(folder) ? open(file->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0640) : -1;
    if (file->descriptor < 0)
        return trk_fail(error, "cannot create %s: %s", file->path, strerror(errno));
    file->is_open = true;
    file->whole_bytes = 0;
    struct trk_recording_header header = trk_recording_header(trk_wall_ns());
    header.settings_hash = result.settings_hash;
    header.conditions_hash = result.conditions_hash;
    if (trk_dump_file_append(file, (struct trk_bytes){(const uint8_t *)&header, sizeof header},
                             (struct trk_bytes){0}, error))
        return true;
    trk_dump_file_close(file);
    unlink(file->path);
    return false;
}

bool trk_dump_file_was_deleted(const struct trk_dump_file *file)
{
    struct stat status;
    return fstat(file->descriptor, &status) == 0 && status.st_nlink == 0;
}

void trk_dump_file_close(struct trk_dump_file *file)
{
    if (file->is_open)
        close(file->descriptor);
    file->is_open = false;
}

uint64_t trk_dump_file_bytes(const char *folder, const char *kind)
{
    uint64_t bytes = 0;
    DIR *listing = opendir(folder);
    if (!listing)
        return 0;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        struct stat status;
        if (strncmp(entry->d_name, kind, strlen(kind)) == 0 &&
            fstatat(dirfd(listing), entry->d_name, &status, 0) == 0)
            bytes += (uint64_t)status.st_size;
    }
    closedir(listing);
    return bytes;
}

struct trk_event_head trk_event_head(const struct trk_event_metadata *metadata, uint16_t pipeline,
                                     uint64_t body_bytes)
{
    struct trk_event_head head;
    struct trk_writer writer = {(uint8_t *)&head, sizeof head, 0};
    trk_write_header(&writer, &(struct trk_header){.type = TRK_TYPE_RAW,
                                                   .pipeline = pipeline,
                                                   .source_id = metadata->source_id,
                                                   .run = metadata->run,
                                                   .lumi_section = metadata->lumi_section,
                                                   .timestamp_ns = metadata->timestamp_ns});
    trk_write_event(
        &writer, &(struct trk_event_record){metadata->number, metadata->timestamp_ns, 0, 1, metadata->flags},
        (struct trk_bytes){0});
    head.header.payload_bytes = sizeof head - sizeof head.header + body_bytes;
    return head;
}
