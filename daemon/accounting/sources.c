#include "daemon/accounting/sources.h"

#include "reco/base/clock.h"

struct trk_source *trk_sources_find(struct trk_sources *sources, const struct trk_header *header,
                                    uint64_t now_ns)
{
    uint32_t count = sources->count;
    for (uint32_t i = 0; i < count; i++)
        if (sources->entries[i].id == header->source_id)
            return &sources->entries[i];
    if (count == TRK_MAX_SOURCES)
        return NULL;
    struct trk_source *source = &sources->entries[count];
    source->id = header->source_id;
    source->heard_ns = now_ns;
    sources->count++;
    return source;
}

uint64_t trk_age_ns(uint64_t then_ns)
{
    uint64_t now_ns = trk_monotonic_ns();
    return now_ns > then_ns ? now_ns - then_ns : 0;
}

void trk_sources_merge(const struct trk_sources *sources, struct trk_daemon_stats *stats)
{
    for (uint32_t i = 0; i < sources->count; i++) {
        const struct trk_source *source = &sources->entries[i];
        uint32_t at = 0;
        while (at < stats->source_count && stats->sources[at].id != source->id)
            at++;
        if (at == TRK_MAX_SOURCES)
            continue;
        struct trk_source_stats *merged = &stats->sources[at];
        if (at == stats->source_count)
            stats->sources[stats->source_count++] =
                (struct trk_source_stats){.id = source->id, .age_ns = UINT64_MAX};
        uint64_t age_ns = trk_age_ns(source->heard_ns);
        merged->age_ns = age_ns < merged->age_ns ? age_ns : merged->age_ns;
        merged->messages += source->messages;
        merged->lost_messages += source->lost_messages;
        /* A source on several inputs shows each restart on all of them. */
        merged->restarts = source->restarts > merged->restarts ? source->restarts : merged->restarts;
    }
}
