/* Writes the TPC pipeline's results as CSV, JSON and text, and lists its tools for trackctl. */
#include "tools/tpc/tools.h"

#include "reco/tpc/output/result.h"
#include "tools/files/row.h"

#define CLUSTER_COLUMNS "row,pad,time,sigma_pad,sigma_time,q_max,q_tot,flags"
/* In the order of struct trk_tpc_counts. */
#define COUNT_COLUMNS                                                                                        \
    "sector,time_bins,digits,repeated_digits,bad_address_digits,bad_time_digits,bad_charge_digits,pages,"    \
    "broken_pages,stray_pages,noisy_pads,peaks,surviving_peaks,clusters,missing_pages,lost_blocks"

/* Six decimals give a 64th exactly. */
static void put_steps(struct trk_row *row, uint64_t steps, uint32_t steps_in_one)
{
    trk_row_fixed(row, steps * (1000000 / steps_in_one), 6);
}

static void put_cluster(struct trk_row row, const struct trk_tpc_cursor *cursor)
{
    const struct trk_tpc_cluster cluster = cursor->cluster;
    trk_row_integer(&row, cursor->row);
    put_steps(&row, cluster.pad, TRK_TPC_POSITION_STEPS);
    put_steps(&row, TRK_TPC_CLUSTER_TIME(cluster), TRK_TPC_POSITION_STEPS);
    put_steps(&row, cluster.sigma_pad, TRK_TPC_SIGMA_STEPS);
    put_steps(&row, cluster.sigma_time, TRK_TPC_SIGMA_STEPS);
    trk_row_integer(&row, cluster.q_max_adc);
    trk_row_integer(&row, cluster.q_tot_adc);
    trk_row_integer(&row, TRK_TPC_CLUSTER_FLAGS(cluster));
    trk_row_end(&row);
}

static void write_rows(FILE *file, size_t table, uint64_t event_number, struct trk_bytes body)
{
    (void)table;
    const struct trk_tpc_result result = trk_tpc_result_of(body);
    for (struct trk_tpc_cursor cursor = {0}; trk_tpc_next_cluster(&result, &cursor);)
        put_cluster(trk_csv_row(file, event_number), &cursor);
}

static void write_json(FILE *file, uint32_t message_type, struct trk_bytes body)
{
    (void)message_type;
    const struct trk_tpc_result result = trk_tpc_result_of(body);
    (void)fputs(",\"clusters\":[", file);
    for (struct trk_tpc_cursor cursor = {0}; trk_tpc_next_cluster(&result, &cursor);) {
        if (cursor.taken > 1)
            (void)fputc(',', file);
        put_cluster(trk_json_row(file, CLUSTER_COLUMNS), &cursor);
    }
    (void)fputc(']', file);
}

static void mention(FILE *file, uint32_t count, const char *what)
{
    if (count > 0)
        (void)fprintf(file, ", %u %s", count, what);
}

static void write_text(FILE *file, uint32_t message_type, struct trk_bytes body)
{
    (void)message_type;
    const struct trk_tpc_counts counts = trk_tpc_result_of(body).counts;
    (void)fprintf(file, "sector %u, %u time bins, %u digits, %u clusters", counts.sector, counts.time_bins,
                  counts.digits, counts.clusters);
    mention(file, counts.noisy_pads, "noisy pads");
    mention(file, counts.repeated_digits, "digits repeated");
    mention(file, counts.bad_address_digits + counts.bad_time_digits + counts.bad_charge_digits,
            "digits dropped");
    mention(file, counts.broken_pages + counts.stray_pages, "pages dropped");
    mention(file, counts.missing_pages, "pages missing");
    mention(file, counts.lost_blocks, "blocks lost");
}

static uint64_t count_dropped(struct trk_bytes body)
{
    const struct trk_tpc_counts counts = trk_tpc_result_of(body).counts;
    return (uint64_t)counts.bad_address_digits + counts.bad_time_digits + counts.bad_charge_digits +
           counts.broken_pages + counts.stray_pages + counts.missing_pages + counts.lost_blocks;
}

static uint64_t count_digits(struct trk_bytes body)
{
    return trk_tpc_result_of(body).counts.digits;
}

/* Cuts a frame between its digits and pages. Every piece repeats the other sections. */
static bool split(struct trk_bytes body, uint32_t index, uint32_t count, struct trk_buffer *piece)
{
    bool ok = true;
    for (struct trk_section section; ok && trk_next_section(&body, &section) == TRK_DECODE_OK;) {
        bool is_data = section.type == TRK_SECTION_TPC_DIGITS || section.type == TRK_SECTION_TPC_PAGES;
        uint64_t begin = is_data ? section.record_count * index / count : 0;
        uint64_t end = is_data ? section.record_count * (index + 1) / count : section.record_count;
        ok = trk_buffer_append_section(piece, section.type, section.record_bytes, end - begin,
                                       section.records + begin * section.record_bytes);
    }
    return ok;
}

static const struct trk_csv_table tables[] = {
    {"clusters", "event," CLUSTER_COLUMNS, TRK_TYPE_RESULTS},
    {0},
};

static const struct trk_file_format *const formats[] = {&trk_tpc_damaged_page_format, &trk_tpc_digit_format};

const struct trk_pipeline_tools trk_tpc_tools = {
    .name = "tpc",
    .formats = formats,
    .simulator = {trk_tpc_simulator_option_table, sizeof(struct trk_tpc_simulator_options),
                  trk_tpc_simulator_open, trk_tpc_simulator_next, trk_tpc_simulator_close},
    .split = split,
    .tables = tables,
    .write_rows = write_rows,
    .counts_section = TRK_SECTION_TPC_COUNTS,
    .counts_bytes = sizeof(struct trk_tpc_counts),
    .count_columns = COUNT_COLUMNS,
    .write_json = write_json,
    .write_text = write_text,
    .fault_name = "dropped digits and pages",
    .count_faults = count_dropped,
    .item_name = "digits",
    .count_items = count_digits,
};
