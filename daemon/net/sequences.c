#include "daemon/net/sequences.h"

uint32_t trk_sequences_find(struct trk_sequences *sequences, const struct trk_header *header, uint32_t type)
{
    const uint32_t odd = 2654435761U;
    uint32_t hash = (((header->source_id * odd) ^ header->slot) * odd ^ type) * odd >> 16;
    for (;; hash++) {
        uint16_t *place = &sequences->index[hash % (2 * TRK_MAX_SEQUENCES)];
        if (*place == 0 && sequences->count == TRK_MAX_SEQUENCES)
            return TRK_MAX_SEQUENCES;
        if (*place == 0) {
            sequences->entries[sequences->count++] =
                (struct trk_sequence){.source_id = header->source_id, .type = type, .slot = header->slot};
            *place = (uint16_t)sequences->count;
        }
        const struct trk_sequence *entry = &sequences->entries[*place - 1];
        if (entry->source_id == header->source_id && entry->type == type && entry->slot == header->slot)
            return *place - 1U;
    }
}

static void switch_incarnation(struct trk_sequence *entry, uint64_t incarnation, uint64_t next)
{
    size_t at = 0;
    while (at + 1 < sizeof entry->earlier / sizeof *entry->earlier &&
           !(entry->earlier[at].heard && entry->earlier[at].incarnation == incarnation))
        at++;
    struct trk_earlier_incarnation chosen = entry->earlier[at];
    if (!chosen.heard || chosen.incarnation != incarnation)
        chosen = (struct trk_earlier_incarnation){.from_start = next == 0, .next = entry->heard ? 0 : next};
    for (; at > 0; at--)
        entry->earlier[at] = entry->earlier[at - 1];
    entry->earlier[0] = (struct trk_earlier_incarnation){entry->heard, entry->from_start, entry->incarnation,
                                                         entry->next, entry->received};
    entry->heard = true;
    entry->from_start = chosen.from_start;
    entry->incarnation = incarnation;
    entry->next = chosen.next;
    entry->received = chosen.received;
    entry->highest = 0;
}

uint64_t trk_sequences_expect(struct trk_sequences *sequences, uint32_t place, uint64_t incarnation,
                              uint64_t next)
{
    struct trk_sequence *entry = &sequences->entries[place];
    if (place == TRK_MAX_SEQUENCES)
        return 0;
    if (!entry->heard || entry->incarnation != incarnation)
        switch_incarnation(entry, incarnation, next);
    if (next < entry->next && entry->next > entry->highest)
        entry->highest = entry->next;
    uint64_t expected = entry->highest > entry->next && entry->highest <= next ? entry->highest : entry->next;
    /* A leap of billions is a corrupt number, not a loss. */
    uint64_t lost = next > expected && next - expected <= UINT32_MAX ? next - expected : 0;
    entry->next = next;
    return lost;
}

uint64_t trk_sequences_receive(struct trk_sequences *sequences, uint32_t place,
                               const struct trk_header *header)
{
    uint64_t lost = trk_sequences_expect(sequences, place, header->incarnation, header->sequence);
    sequences->entries[place].next++;
    sequences->entries[place].received++;
    return lost;
}

void trk_sequences_forget_slot(struct trk_sequences *sequences, uint32_t slot)
{
    for (struct trk_sequence *entry = sequences->entries; entry < sequences->entries + sequences->count;
         entry++)
        if (entry->slot == slot)
            *entry = (struct trk_sequence){.source_id = entry->source_id, .type = entry->type, .slot = slot};
}
