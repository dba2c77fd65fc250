#include <criterion/criterion.h>
#include <criterion/redirect.h>
#include <stdio.h>
#include <string.h>

#include "reco/base/portable.h"
#include "reco/base/table.h"
#include "tests/support/scratch.h"

enum column {
    ID,
    X_CM,
    NOTE,
};

static const struct trk_column columns[] = {
    {.name = "id"}, {.name = "x_cm"}, {.name = "note", .optional = true}, {0}};
static struct trk_error error;

static struct trk_table *open_text(const char *text)
{
    return trk_table_open(scratch_write("t.csv", text, strlen(text)), columns, &error);
}

/* Returns the rows as "id=x ...", or the error. */
static const char *read_bytes(const void *data, size_t bytes)
{
    static struct trk_error rows;
    rows.text[0] = '\0';
    struct trk_table *table = trk_table_open(scratch_write("t.csv", data, bytes), columns, &error);
    while (trk_table_next(table)) {
        int id = (int)trk_table_integer(table, ID, -5000, 5000);
        trk_fail(&rows, "%s%d=%g ", rows.text, id, trk_table_number(table, X_CM, -2000, 2000));
    }
    return trk_table_close(table) ? rows.text : error.text;
}

static void expect_reads_as(const char *text, const char *expected)
{
    const char *outcome = read_bytes(text, strlen(text));
    cr_expect_not_null(strstr(outcome, expected), "%.200s\ngave %s", text, outcome);
}

Test(table, every_ordinary_form_gives_the_same_rows)
{
    static const char *const forms[] = {
        "id,x_cm\n1,1.5\n-2,30\n",
        "id,x_cm\r1,1.5\r-2,30\r",
        "\xEF\xBB\xBFid,x_cm\r\n1,1.5\r\n-2,30\r\n",
        "sep=;\nId;X cm\n1;1,5\n-2;30\n;\n",
        "ID\tX-CM\n1\t1,5\n-2\t30,000\n",
        "  id   x_cm\n   1 \t 1.5  # first\n  -2    30\n",
        "\"x_cm\", \"id\",\n\"1,5\", \"1\",\n\" 3e1 \", \"-2.0\",\n",
        "Positions, \"May\n\n# id,x_cm\nid,x_cm # cm\n,\n1,1.5 # a, \"b\n \n#0,0\n-2,+30\n,,,\n",
        ",run,id,x_cm,more\n0,run #5,1,1.5,\"a,\n\"\"b\"\"\"\n1,,-2,30\n",
    };
    for (size_t i = 0; i < TRK_COUNT_OF(forms); i++)
        cr_expect_str_eq(read_bytes(forms[i], strlen(forms[i])), "1=1.5 -2=30 ", "form %zu: %s", i,
                         error.text);
}

Test(table, errors_name_file_line_column_and_cause)
{
    static const char *const cases[][2] = {
        {"", "t.csv:1: expected a header such as id,x_cm"},
        {"title\nid;y\n", "t.csv:2: the header lacks the column x_cm"},
        {"id,x_cm,ID\n", "t.csv:1: column id: the header has it twice"},
        {"id,x_cm\r\n\r\n1\r\n", "t.csv:3: column x_cm: the value is missing"},
        {"id,x_cm\r1,2,5\r", "t.csv:2: 3 cells, but the header has 2"},
        {"id,x_cm\n1,2 cm\n", ":2: column x_cm: '2 cm' is not a number"},
        {"id,x_cm\n#REF!,1\n", ":2: column id: '#REF!' is not a number"},
        {"id,x_cm\n1,inf\n", ":2: column x_cm: 'inf' is not a number"},
        {"id;x_cm\n1;1.234,5\n", ":2: column x_cm: '1.234,5' is not a number"},
        {"id,x_cm\n1.5,x\n", ":2: column id: 1.5 is not a whole number"},
        {"id,x_cm\n5001,1\n", ":2: column id: 5001 is not from -5000 to 5000"},
        {"id,x_cm\n1,\"2\n3,4\n", ":2: a quote is not closed"},
    };
    for (size_t i = 0; i < TRK_COUNT_OF(cases); i++)
        expect_reads_as(cases[i][0], cases[i][1]);
    cr_expect_not_null(strstr(read_bytes("id,x_cm\n1,2\n\0\0", 14), ":3: a zero byte"));
}

Test(table, a_mark_that_may_group_thousands_is_not_guessed)
{
    expect_reads_as("id\tx_cm\n1\t1,250\n", "1,250 may mean 1.25 or 1250");
    expect_reads_as("id;x_cm\n1.000;1\n", "1.000 may mean 1 or 1000");
    expect_reads_as("id;x_cm\n1;0,5\n2;1.250\n", "1.250 may mean 1.25 or 1250");
    expect_reads_as("id;x_cm\n1;1,250\n", "1=1.25 ");
    expect_reads_as("id\tx_cm\n1\t2,250\n2\t1,250\n", "1=2.25 2=1.25 ");
}

Test(table, utf16_is_read_in_both_byte_orders_and_across_blocks)
{
    static char text[40000];
    static char wide[2 * sizeof text];
    int length = sprintf(text, "id\tx_cm\r\n%*s\r\n7\t0.5\r\n", 30000, "#");
    for (int big_endian = 0; big_endian <= 1; big_endian++) {
        memset(wide, 0, sizeof wide);
        wide[big_endian] = '\xFF';
        wide[!big_endian] = '\xFE';
        for (int i = 0; i < length; i++)
            wide[2 + 2 * i + big_endian] = text[i];
        cr_expect_str_eq(read_bytes(wide, 2 + 2 * length), "7=0.5 ");
        cr_expect_not_null(strstr(read_bytes(wide, 1 + 2 * length), "cut short"));
    }
}

Test(table, a_last_line_without_its_end_is_read_with_a_warning, .init = cr_redirect_stderr)
{
    expect_reads_as("id,x_cm\n1,2", "1=2 ");
    (void)fflush(stderr);
    char warning[512];
    cr_assert_not_null(fgets(warning, sizeof warning, cr_get_redirected_stderr()));
    cr_expect_not_null(strstr(warning, "t.csv:2: the last line has no line end"));
}

Test(table, optional_columns_and_64_bit_integers)
{
    struct trk_table *table =
        open_text("note,id,x_cm\n\"a, b\",18446744073709551615,0\n,18446744073709551616,0\n");
    cr_assert(table && trk_table_has(table, NOTE) && trk_table_next(table));
    cr_expect_str_eq(trk_table_text(table, NOTE), "a, b");
    cr_expect_eq(trk_table_unsigned(table, ID, UINT64_MAX), UINT64_MAX);
    cr_expect(trk_table_next(table) && !trk_table_has(table, NOTE));
    cr_expect_eq(trk_table_unsigned(table, ID, UINT64_MAX), 0);
    cr_expect_not(trk_table_close(table));

    table = open_text("id,x_cm\n");
    cr_expect(table && !trk_table_has(table, NOTE) && !trk_table_next(table));
    cr_expect(trk_table_close(table));
}

Test(table, tables_are_told_apart_by_their_header)
{
    static const struct trk_column other[] = {{.name = "id"}, {.name = "adc"}, {0}};
    const struct trk_column *const layouts[] = {columns, other, NULL};
    uint32_t layout;
    static struct trk_input_file file;
    cr_assert(trk_input_file_open(&file, scratch_write("t.csv", "adc id\n9 1\n", 11), &error));
    struct trk_table *table = trk_table_read(&file, layouts, &layout, &error);
    cr_assert(trk_table_next(table));
    cr_expect_eq(layout, 1);
    cr_expect_eq(trk_table_unsigned(table, 1, 255), 9);
    cr_expect(trk_table_close(table));
}

static const char *repeated(const char *head, const char *piece, int count, const char *tail)
{
    static char text[2 * TRK_TABLE_MAX_ROW_BYTES];
    char *end = stpcpy(text, head);
    for (int i = 0; i < count; i++)
        end = stpcpy(end, piece);
    stpcpy(end, tail);
    return text;
}

Test(table, each_limit_can_be_reached_but_not_passed)
{
    for (int over = 0; over <= 1; over++) {
        expect_reads_as(repeated("id,x_cm\n1,2", " ", TRK_TABLE_MAX_ROW_BYTES - 3 + over, "\n"),
                        over ? "longer than 65536 bytes" : "1=2 ");
        expect_reads_as(repeated("id,x_cm", ",a", TRK_TABLE_MAX_COLUMNS - 2 + over, "\n1,2\n"),
                        over ? "more than 1024 columns" : "1=2 ");
        expect_reads_as(repeated("", "title\n", TRK_TABLE_MAX_TITLE_LINES + over, "id,x_cm\n1,2\n"),
                        over ? "at most 100 title lines" : "1=2 ");
    }
    expect_reads_as(repeated("id,x_cm,a\n1,2,\"", "\n", TRK_TABLE_MAX_ROW_BYTES, "\"\n"),
                    "a quote is not closed");
}
