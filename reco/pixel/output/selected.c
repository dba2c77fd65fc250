#include "reco/pixel/output/selected.h"

#include <math.h>
#include <string.h>

struct cuts {
    const struct trk_selection *selection;
    bool cuts_by_region;
    struct trk_region_record regions[TRK_MAX_SELECTED_REGIONS + TRK_MAX_EVENT_REGIONS];
    uint32_t region_count;
    float leading_z_cm; /* NaN without a vertex */
};

/* An event with too many regions is not cut by them, so that it loses no track that was asked for. */
static void gather_regions(struct cuts *cuts, struct trk_bytes raw)
{
    const struct trk_selection *selection = cuts->selection;
    cuts->cuts_by_region = selection->region_count > 0 || selection->event_regions;
    cuts->region_count = selection->region_count;
    memcpy(cuts->regions, selection->regions, selection->region_count * sizeof *cuts->regions);
    for (struct trk_section section;
         selection->event_regions && trk_next_section(&raw, &section) == TRK_DECODE_OK;) {
        if (section.type != TRK_SECTION_REGIONS)
            continue;
        if (cuts->region_count - selection->region_count + section.record_count > TRK_MAX_EVENT_REGIONS) {
            cuts->cuts_by_region = false;
            return;
        }
        for (uint64_t i = 0; i < section.record_count; i++)
            trk_section_read(&section, i, &cuts->regions[cuts->region_count++], sizeof *cuts->regions);
    }
}

static bool is_in_a_region(const struct cuts *cuts, const struct trk_track *track)
{
    const float eta = asinhf(track->cot_theta);
    for (const struct trk_region_record *region = cuts->regions; region < cuts->regions + cuts->region_count;
         region++)
        if (fabsf(eta - region->eta) <= region->max_deta &&
            fabs(remainder(track->phi_rad - region->phi_rad, 2 * M_PI)) <= region->max_dphi_rad)
            return true;
    return false;
}

static bool passes(const struct cuts *cuts, const struct trk_track *track)
{
    const struct trk_selection *selection = cuts->selection;
    return track->quality > selection->min_quality &&
           (selection->max_dz_cm == 0 || fabsf(track->zip_cm - cuts->leading_z_cm) <= selection->max_dz_cm) &&
           (!cuts->cuts_by_region || is_in_a_region(cuts, track));
}

/* Writes the numbers of the selected tracks, and returns how many they are. Tracks come by falling pT. */
static uint32_t choose_tracks(const struct trk_selection *selection, struct trk_bytes raw,
                              struct trk_bytes result, const struct trk_section *tracks, uint32_t *numbers)
{
    struct trk_section vertices;
    struct trk_vertex leading = {.z_cm = NAN};
    if (trk_find_section(result, TRK_SECTION_VERTICES, &vertices) && vertices.record_count > 0)
        trk_section_read(&vertices, 0, &leading, sizeof leading);
    struct cuts cuts; /* its regions are too many to zero for each event */
    cuts.selection = selection;
    cuts.leading_z_cm = leading.z_cm;
    gather_regions(&cuts, raw);
    uint32_t count = 0;
    struct trk_track track;
    for (uint32_t i = 0; trk_section_read(tracks, i, &track, sizeof track) &&
                         1 / fabsf(track.q_over_pt_per_gev) >= selection->min_track_pt_gev;
         i++)
        if (passes(&cuts, &track))
            numbers[count++] = i;
    return count;
}

static void write_chosen_records(struct trk_writer *writer, const struct trk_section *section,
                                 const uint32_t *numbers, uint32_t count)
{
    const struct trk_section_header header = {section->type, section->record_bytes, count};
    trk_write_bytes(writer, (struct trk_bytes){(const uint8_t *)&header, sizeof header});
    for (uint32_t i = 0; i < count; i++)
        trk_write_bytes(writer,
                        (struct trk_bytes){section->records + (size_t)numbers[i] * section->record_bytes,
                                           section->record_bytes});
}

static void write_chosen_hits(struct trk_writer *writer, const struct trk_section *section,
                              const uint32_t *numbers, uint32_t count)
{
    struct trk_section_header header = {section->type, sizeof(struct trk_track_hit), 0};
    const size_t start = writer->size;
    writer->size += sizeof header;
    struct trk_track_hit hit;
    for (uint32_t i = 0, chosen = 0; trk_section_read(section, i, &hit, sizeof hit); i++) {
        while (chosen < count && numbers[chosen] < hit.track)
            chosen++;
        if (chosen < count && numbers[chosen] == hit.track) {
            hit.track = chosen;
            trk_write_bytes(writer, (struct trk_bytes){(const uint8_t *)&hit, sizeof hit});
            header.record_count++;
        }
    }
    memcpy(writer->data + start, &header, sizeof header);
}

enum trk_selected trk_pixel_select(const struct trk_selection *selection, struct trk_bytes raw,
                                   struct trk_bytes result, struct trk_buffer *selected)
{
    struct trk_section section;
    if (!trk_find_section(result, TRK_SECTION_TRACKS, &section))
        return TRK_SELECTED_ALL;
    /* The numbers are gathered behind the room for the selected result. */
    const size_t numbers_bytes = trk_section_bytes(sizeof(uint32_t), section.record_count);
    selected->size = 0;
    if (!trk_buffer_extend(selected, result.size + 2 * numbers_bytes))
        return TRK_SELECTED_ALL;
    struct trk_writer writer = {selected->data, result.size + numbers_bytes, 0};
    uint32_t *numbers = (uint32_t *)(selected->data + writer.capacity);
    uint32_t count = choose_tracks(selection, raw, result, &section, numbers);
    if (count < selection->min_tracks)
        return TRK_FILTERED;
    count = selection->vertices_only ? 0 : count;
    while (trk_next_section(&result, &section) == TRK_DECODE_OK)
        if (section.type == TRK_SECTION_TRACKS || section.type == TRK_SECTION_TRACK_LAYERS)
            write_chosen_records(&writer, &section, numbers, count);
        else if (section.type == TRK_SECTION_TRACK_HITS)
            write_chosen_hits(&writer, &section, numbers, count);
        else
            trk_write_section(&writer, section.type, section.record_bytes, section.record_count,
                              section.records);
    trk_write_section(&writer, TRK_SECTION_TRACK_NUMBERS, sizeof *numbers, count, numbers);
    selected->size = writer.size;
    return TRK_SELECTED;
}
