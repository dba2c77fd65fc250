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

uint64_t trk_sequences_expect(struct trk_sequences *sequences, uint32_t place, uint64_t incarnation,
                              uint64_t next)
{
    struct trk_sequence *entry = &sequences->entries[place];
    if (place == TRK_MAX_SEQUENCES)
        return 0;
    if (!entry->heard || entry->incarnation != incarnation) {
        entry->next = entry->heard ? 0 : next;
        entry->heard = true;
        entry->from_start = next == 0;
        entry->incarnation = incarnation;
        entry->received = 0;
    }
    /* A leap of billions is a corrupt number, not a loss. */
    uint64_t lost = next > entry->next && next - entry->next <= UINT32_MAX ? next - entry->next : 0;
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
