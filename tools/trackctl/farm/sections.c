/* trackctl farm sections: whether each announced event of a run got a result, from the records that the nodes
 * have saved.
 *
 * Without confirmed delivery, results are counted against announcements. With it, counts prove nothing: a
 * dead node's are missing, and repeats add to them. The order of delivery does: a node that has the end of a
 * slot's section, and whose readers have confirmed all that came before it, vouches for that slot up to
 * there. A source ends a run only when all of it is confirmed. */
#include <search.h>
#include <stdlib.h>
#include <sysexits.h>

#include "tools/trackctl/farm/farm.h"

struct section {
    json_int_t number;
    json_int_t announced, results, incomplete, refused, dropped;
    struct trk_slot_set announced_slots; /* two holders of a slot see the same announcement */
    struct trk_slot_set vouched_slots;
    bool ends_run;
    struct section *earlier, *later;
};

struct run_report {
    void *by_number; /* for tsearch */
    struct section *first, *last;
    uint32_t slot_count;
    bool has_unconfirmed, lacks_memory;
};

enum {
    LONGEST_GAP = 128 /* beyond this, a section's number is taken to be corrupt */
};

static int compare_numbers(const void *a, const void *b)
{
    const json_int_t difference = ((const struct section *)a)->number - ((const struct section *)b)->number;
    return (difference > 0) - (difference < 0);
}

static struct section *find_or_add(struct run_report *report, json_int_t number)
{
    struct section **found = tfind(&(struct section){.number = number}, &report->by_number, compare_numbers);
    struct section *section = found ? *found : calloc(1, sizeof *section);
    if (found || !section)
        return section;
    section->number = number;
    if (tsearch(section, &report->by_number, compare_numbers))
        return section;
    free(section);
    return NULL;
}

static void add_record(struct run_report *report, const json_t *record)
{
    struct section *section = find_or_add(report, (uint32_t)trk_integer_in(record, "section"));
    report->lacks_memory |= !section;
    if (!section)
        return;
    report->slot_count = (uint32_t)trk_integer_in(record, "slot_count");
    report->has_unconfirmed |= !json_is_true(json_object_get(record, "confirmed"));
    section->results += trk_integer_in(record, "results");
    section->incomplete += trk_integer_in(record, "incomplete");
    section->refused += trk_integer_in(record, "refused");
    section->dropped += trk_integer_in(record, "dropped");
    section->ends_run |= json_is_true(json_object_get(record, "ends_run"));
    const json_t *slots = json_object_get(record, "slots");
    for (size_t i = 0; i < json_array_size(slots); i++) {
        json_int_t slot;
        json_int_t events;
        int is_vouched;
        if (json_unpack(json_array_get(slots, i), "[IIb]", &slot, &events, &is_vouched) != 0)
            continue;
        section->announced += trk_slot_set_has(&section->announced_slots, (uint64_t)slot) ? 0 : events;
        trk_slot_set_put(&section->announced_slots, (uint64_t)slot, true);
        if (is_vouched)
            trk_slot_set_put(&section->vouched_slots, (uint64_t)slot, true);
    }
}

static void add_records(void *report, const struct trk_etcd_entry *entry)
{
    for (size_t i = 0; i < json_array_size(entry->value); i++)
        add_record(report, json_array_get(entry->value, i));
}

static void link_in_order(const void *node, VISIT visit, void *context)
{
    struct run_report *report = context;
    struct section *section = *(struct section *const *)node;
    if (visit != postorder && visit != leaf)
        return;
    section->earlier = report->last;
    *(report->last ? &report->last->later : &report->first) = section;
    report->last = section;
}

/* A section of which no node has saved a record must show too. */
static void put_in_order(struct run_report *report)
{
    twalk_r(report->by_number, link_in_order, report);
    for (const struct section *section = report->first; section; section = section->later) {
        const json_int_t before = section->earlier ? section->earlier->number : section->number;
        for (json_int_t number = before + 1;
             section->number - before <= LONGEST_GAP && number < section->number; number++)
            report->lacks_memory |= !find_or_add(report, number);
    }
    report->first = report->last = NULL;
    twalk_r(report->by_number, link_in_order, report);
}

static void pass_proofs_back(const struct run_report *report)
{
    for (const struct section *section = report->last; section && section->earlier;
         section = section->earlier) {
        if (section->number - section->earlier->number > LONGEST_GAP)
            continue;
        section->earlier->ends_run |= section->ends_run;
        for (size_t i = 0; i < TRK_MAX_FARM_SLOTS / 64; i++)
            section->earlier->vouched_slots.bits[i] |= section->vouched_slots.bits[i];
    }
}

static const char *verdict_of(const struct run_report *report, const struct section *section,
                              bool has_all_counts)
{
    const bool is_short = section->results < section->announced;
    if (report->has_unconfirmed)
        return !has_all_counts                         ? "unknown"
               : is_short                              ? "missing"
               : section->results > section->announced ? "unknown"
                                                       : "complete";
    if (section->dropped > 0 && (is_short || !has_all_counts))
        return "missing";
    return section->ends_run || trk_slot_set_count(&section->vouched_slots) >= report->slot_count ? "complete"
                                                                                                  : "unknown";
}

static json_t *describe_sections(const struct run_report *report, size_t *complete)
{
    json_t *rows = json_array();
    for (const struct section *section = report->first; section; section = section->later) {
        const uint32_t announced_slots = trk_slot_set_count(&section->announced_slots);
        const char *verdict = verdict_of(report, section, announced_slots >= report->slot_count);
        *complete += strcmp(verdict, "complete") == 0;
        json_array_append_new(rows, json_pack("{sI ss sI si sI sI sI sI}", "lumi_section", section->number,
                                              "verdict", verdict, "announced", section->announced,
                                              "announced_slots", (int)announced_slots, "results",
                                              section->results, "incomplete", section->incomplete, "refused",
                                              section->refused, "dropped", section->dropped));
    }
    return rows;
}

static void print_rows(const json_t *rows, uint32_t slot_count)
{
    puts("section  verdict   announced  in slots    results  incomplete  refused  dropped");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        printf("%7lld  %-8s %10lld %4lld/%-4u %10lld  %10lld %8lld %8lld\n",
               trk_integer_in(row, "lumi_section"), trk_text_in(row, "verdict"),
               trk_integer_in(row, "announced"), trk_integer_in(row, "announced_slots"), slot_count,
               trk_integer_in(row, "results"), trk_integer_in(row, "incomplete"),
               trk_integer_in(row, "refused"), trk_integer_in(row, "dropped"));
    }
}

static int print_report(const struct trk_farm_client *client, uint32_t run, struct run_report *report)
{
    put_in_order(report);
    if (report->lacks_memory)
        return trk_complain("farm", EX_OSERR, "no memory for the sections of run %u", run);
    if (!report->first)
        return trk_complain("farm", EXIT_FAILURE, "farm %s has saved no section of run %u",
                            client->settings.name, run);
    pass_proofs_back(report);
    size_t complete = 0;
    json_t *rows = describe_sections(report, &complete);
    const size_t count = json_array_size(rows);
    json_t *whole = json_pack("{sI sb si so}", "run", (json_int_t)run, "ended", report->last->ends_run,
                              "slots", (int)report->slot_count, "sections", rows);
    if (client->json) {
        json_dumpf(whole, stdout, JSON_COMPACT);
        putchar('\n');
    } else {
        print_rows(rows, report->slot_count);
        printf("run %u %s: every announced event got a result in %zu of %zu sections\n", run,
               report->last->ends_run ? "has ended" : "has not ended", complete, count);
    }
    json_decref(whole);
    return complete == count ? EXIT_SUCCESS : EXIT_FAILURE;
}

int trk_farm_sections(struct trk_farm_client *client)
{
    char prefix[TRK_ETCD_KEY_CHARS];
    uint32_t run = (uint32_t)client->run;
    if (client->run == TRK_NOT_GIVEN) {
        if (!trk_etcd_last_key(client->etcd, TRK_ALL_RUN_KEYS, prefix, &client->error))
            return trk_farm_unavailable(client);
        if (!*prefix)
            return trk_complain("farm", EXIT_FAILURE, "farm %s has saved no sections", client->settings.name);
        run = (uint32_t)strtoul(prefix, NULL, 10);
    }
    (void)snprintf(prefix, sizeof prefix, TRK_RUN_KEYS, run);
    struct run_report report = {0};
    struct trk_etcd_version version;
    int exit_code = trk_etcd_read(client->etcd, prefix, add_records, &report, &version, &client->error)
                        ? print_report(client, run, &report)
                        : trk_farm_unavailable(client);
    tdestroy(report.by_number, free);
    return exit_code;
}
