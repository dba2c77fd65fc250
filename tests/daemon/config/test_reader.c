/* The reader and the printer, on a table that has every type of setting. */
#include <criterion/criterion.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "daemon/config/printer.h"
#include "reco/yaml/reader.h"

struct input {
    char endpoint[16];
    bool bind;
};

struct batch {
    uint32_t events;
    uint64_t bytes;
    uint32_t timeout_ms;
};

struct example {
    struct input inputs[2];
    uint32_t input_count;
    struct batch batch;
    float cut_cm;
    uint32_t backend;
    char folder[PATH_MAX];
    uint32_t cpus[3];
    uint32_t cpu_count;
};

static bool check_socket(const void *value, struct trk_error *error)
{
    const struct input *input = value;
    return input->bind || strcmp(input->endpoint, "*") != 0 || trk_fail(error, "cannot connect to *");
}

static const char *const backends[] = {"auto", "cpu", NULL};

static const struct trk_setting input_table[] = {
    {"endpoint", TRK_SETTING_TEXT, offsetof(struct input, endpoint), .capacity = 16},
    {"bind", TRK_SETTING_BOOL, offsetof(struct input, bind), .default_text = "false"},
    {0},
};

static const struct trk_setting batch_table[] = {
    {"events", TRK_SETTING_U32, offsetof(struct batch, events), "64", 1, .max = 5000},
    {"size", TRK_SETTING_SIZE, offsetof(struct batch, bytes), "1MiB", 1024, .max = 0x1p32},
    {"timeout_ms", TRK_SETTING_U32, offsetof(struct batch, timeout_ms), .default_text = "5"},
    {0},
};

static const struct trk_setting table[] = {
    {"inputs", TRK_SETTING_LIST, offsetof(struct example, inputs), .min = 1, .members = input_table,
     .capacity = 2, .item_bytes = sizeof(struct input), .count_offset = offsetof(struct example, input_count),
     .check = check_socket},
    {"batch", TRK_SETTING_GROUP, offsetof(struct example, batch), .members = batch_table},
    {"cut_cm", TRK_SETTING_FLOAT, offsetof(struct example, cut_cm), "0.1", -1, .max = 1},
    {"backend", TRK_SETTING_CHOICE, offsetof(struct example, backend), "auto", .choices = backends},
    {"folder", TRK_SETTING_PATH, offsetof(struct example, folder), "", .capacity = PATH_MAX},
    {"cpus", TRK_SETTING_U32_LIST, offsetof(struct example, cpus), .max = 63, .capacity = 3,
     .count_offset = offsetof(struct example, cpu_count)},
    {0},
};

#define INPUT "inputs: [{endpoint: a}]\n"
#define CLEAN                                                                                                \
    "inputs:\n  - endpoint: a\n    bind: true\nbatch:\n  events: 1000\n  size: 67108864\ncut_cm: 0.25\n"

static struct example values;
static struct trk_error error;

TestSuite(reader, .timeout = 60);

static bool read_bytes(const void *bytes, size_t size)
{
    struct trk_reading reading = {.path = "f.yaml", .table = table};
    trk_settings_defaults(table, &values, sizeof values);
    return trk_read_settings(&reading, bytes, size, &values, &error);
}

static bool read_text(const char *text)
{
    return read_bytes(text, strlen(text));
}

static uint64_t hash_of(const char *text)
{
    cr_assert(read_text(text), "%s in:\n%s", error.text, text);
    return trk_settings_hash(table, &values);
}

static void assert_refused(const char *text, const char *message_start)
{
    cr_assert_not(read_text(text), "accepted:\n%.200s", text);
    cr_expect(strncmp(error.text, message_start, strlen(message_start)) == 0, "got: %s\nnot: %s", error.text,
              message_start);
}

Test(reader, sets_what_the_file_says_and_defaults_the_rest)
{
    cr_assert(read_text(CLEAN "backend: cpu\ncpus: [3, 1]\n"), "%s", error.text);
    cr_assert(values.input_count == 1 && values.inputs[0].bind);
    cr_assert_str_eq(values.inputs[0].endpoint, "a");
    cr_assert(values.batch.events == 1000 && values.batch.bytes == 64 << 20 && values.batch.timeout_ms == 5);
    cr_assert(values.cut_cm == 0.25F && values.backend == 1);
    cr_assert(values.cpu_count == 2 && values.cpus[0] == 3 && values.cpus[1] == 1);
}

Test(reader, yaml_as_people_save_it_gives_the_same_settings)
{
    static const char *const variants[] = {
        "\xEF\xBB\xBF" CLEAN,
        "%YAML 1.1\n---\n" CLEAN "...\n",
        "# a\u00A0note\n" CLEAN "---\n",
        "inputs:\r\n- endpoint: a\r\n  bind: yes\r\nbatch:\r\n    events: 1_000\r\n    size: 64 "
        "MiB\r\ncut_cm: .25",
        "{\"inputs\": [{\"endpoint\": \"a\", \"bind\": True}], batch: {events: '1000', size: \"64mib\"}, "
        "cut_cm: 25e-2}",
        "inputs: [{endpoint: !!str a, bind: ON}]\nbatch: {events: 1e3, size: 0.0625GiB}\ncut_cm: "
        "+0.25\nbackend: AUTO",
        "x-a: &a {events: 0x3E8, size: 1TB}\nx-b: &b {size: 64MiB}\nbatch: {<<: [*b, *a]}\n"
        "x-c: &c {endpoint: b, bind: on}\ninputs: [{<<: *c, endpoint: a}]\nx-d: &d 0.25\ncut_cm: *d",
    };
    uint64_t clean = hash_of(CLEAN);
    for (size_t i = 0; i < sizeof variants / sizeof *variants; i++)
        cr_expect_eq(hash_of(variants[i]), clean, "%s", variants[i]);

    uint16_t utf16[sizeof CLEAN] = {0xFEFF};
    for (size_t i = 1; i < sizeof CLEAN; i++)
        utf16[i] = (uint16_t)CLEAN[i - 1];
    cr_assert(read_bytes(utf16, sizeof utf16), "%s", error.text);
    cr_assert_eq(trk_settings_hash(table, &values), clean);
    cr_assert_eq(hash_of(INPUT "batch:\n  # events: 3\n"), hash_of(INPUT));
}

Test(reader, every_value_changes_the_hash)
{
    static const char *const changes[] = {"inputs: [{endpoint: b}]",
                                          "inputs: [{endpoint: a, bind: yes}]",
                                          "inputs: [{endpoint: a}, {endpoint: a}]",
                                          INPUT "batch: {size: 1048577}",
                                          INPUT "cut_cm: 0.10000001",
                                          INPUT "backend: cpu",
                                          INPUT "cpus: [0]"};
    for (size_t i = 0; i < sizeof changes / sizeof *changes; i++)
        cr_expect_neq(hash_of(changes[i]), hash_of(INPUT), "%s", changes[i]);
}

Test(reader, a_fault_names_the_file_the_line_the_key_and_the_cause)
{
    static const char *const faults[][2] = {
        {"", "f.yaml:1: inputs: this key is required"},
        {"inputs:\n- bind: no", "f.yaml:2: inputs[0].endpoint: this key is required"},
        {INPUT "bakend: cpu", "f.yaml:2: bakend: unknown key; did you mean 'backend'?"},
        {INPUT "batch:\n  timeout: 1", "f.yaml:3: batch.timeout: unknown key; did you mean 'timeout_ms'?"},
        {INPUT "events: 1", "f.yaml:2: events: unknown key here; it belongs under 'batch'"},
        {INPUT "batch:\n  cut_cm: 1",
         "f.yaml:3: batch.cut_cm: unknown key here; it belongs at the top level"},
        {INPUT "\"the\\nfolder\": 1", "f.yaml:2: the?folder: unknown key; the nearest is 'folder'"},
        {INPUT "cut_cm: 0\n\ncut_cm: 0", "f.yaml:4: cut_cm: duplicate key; it is already set on line 2"},
        {INPUT "cut_cm: 1.5", "f.yaml:2: cut_cm: 1.5 is out of range; use -1 to 1"},
        {INPUT "cut_cm: nan", "f.yaml:2: cut_cm: 'nan' is not a number"},
        {INPUT "cut_cm: 0.1 mm", "f.yaml:2: cut_cm: '0.1 mm' is not a number"},
        {INPUT "cut_cm: 0,5", "f.yaml:2: cut_cm: '0,5' has a comma"},
        {INPUT "cut_cm:", "f.yaml:2: cut_cm: has no value"},
        {INPUT "cut_cm: [1]", "f.yaml:2: cut_cm: expected a single value, not a list"},
        {INPUT "batch: {events: 5001}", "f.yaml:2: batch.events: 5001 is out of range; use 1 to 5000"},
        {INPUT "batch: {events: 010}", "f.yaml:2: batch.events: '010' has a leading zero"},
        {INPUT "batch: {events: 1.000}", "f.yaml:2: batch.events: '1.000' is not a whole number"},
        {INPUT "batch: {timeout_ms: -1}", "f.yaml:2: batch.timeout_ms: -1 is out of range"},
        {INPUT "batch: {timeout_ms: 4294967296}", "f.yaml:2: batch.timeout_ms: 4294967296 is out of range"},
        {INPUT "batch: {size: 64M}", "f.yaml:2: batch.size: '64M' has an unknown unit"},
        {INPUT "batch: {size: 5GiB}", "f.yaml:2: batch.size: 5GiB is out of range; use 1KiB to 4GiB"},
        {INPUT "batch: 64", "f.yaml:2: batch: expected keys such as 'events: ...', not '64'"},
        {INPUT "backend: gpu", "f.yaml:2: backend: 'gpu' is not one of: auto, cpu"},
        {INPUT "cpus: [1, 64]", "f.yaml:2: cpus[1]: 64 is out of range"},
        {INPUT "cpus: [1, 2, 3, 4]", "f.yaml:2: cpus: has 4 items; the most is 3"},
        {INPUT "folder: ~/x", "f.yaml:2: folder: '~' is not expanded"},
        {INPUT "folder: \"a\\0b\"", "f.yaml:2: the text holds a NUL"},
        {INPUT "folder: |\n  a\n", "f.yaml:2: folder: the value holds a line break"},
        {INPUT "folder: !env HOME", "f.yaml:2: the tag '!env' is not supported"},
        {INPUT "# caf\xE9 noir\n", "f.yaml:2: invalid trailing UTF-8 octet; save the file as UTF-8"},
        {INPUT "batch:\n\tevents: 1", "f.yaml:3: the line is indented with a tab"},
        {INPUT "batch: {events: 1\n", "f.yaml:3: not valid YAML"},
        {INPUT "cut_cm:\u00A01", "f.yaml:2: the line has a no-break space"},
        {INPUT "folder: \u201Cx\u201D", "f.yaml:2: the line has curly quotes"},
        {"```yaml\n" INPUT "```", "f.yaml:1: the line has a Markdown fence"},
        {INPUT "batch: *nowhere", "f.yaml:2: not valid YAML at column 8: found undefined alias"},
        {INPUT "---\ncut_cm: 1", "f.yaml:3: a second YAML document"},
        {INPUT "batch: &b {<<: *b}", "f.yaml:2: batch: merges ('<<') refer to themselves"},
        {"inputs: []", "f.yaml:1: inputs: has 0 items; the least is 1"},
        {"inputs:\n  endpoint: a", "f.yaml:2: inputs: expected a list"},
        {"inputs: &l [*l]", "f.yaml:1: inputs[0]: expected keys such as 'endpoint: ...', not a list"},
        {"inputs: [{endpoint: a, bind: 2}]", "f.yaml:1: inputs[0].bind: '2' is neither true nor false"},
        {"inputs: [{endpoint: 0123456789abcdef}]", "f.yaml:1: inputs[0].endpoint: the text has 16 bytes"},
        {"inputs:\n- endpoint: a\n- endpoint: '*'", "f.yaml:3: inputs[1]: cannot connect to *"},
    };
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        assert_refused(faults[i][0], faults[i][1]);
}

Test(reader, a_relative_path_starts_at_the_file)
{
    char expected[PATH_MAX];
    struct trk_reading reading = {.path = "tests/f.yaml", .table = table, .partial = true};
    const char *text = "folder: daemon";
    cr_assert(trk_read_settings(&reading, (const uint8_t *)text, strlen(text), &values, &error), "%s",
              error.text);
    cr_assert_not_null(realpath("tests/daemon", expected));
    cr_assert_str_eq(values.folder, expected);
}

Test(reader, printed_settings_read_back_the_same)
{
    uint64_t hash = hash_of("inputs: [{endpoint: 'a\"\\ #: é'}, {endpoint: 'null'}]\nbatch: {size: 2GB}\n"
                            "cut_cm: 0.123456789\nfolder: /a b\ncpus: [5, 6]");
    char text[1024] = "";
    FILE *out = fmemopen(text, sizeof text, "w");
    for (const struct trk_setting *setting = table; setting->key; setting++)
        trk_print_setting(setting, (const char *)&values, 0, out);
    fclose(out);
    cr_assert_not_null(strstr(text, "\nbatch:\n  events: 64\n  size: 2GB\n"), "%s", text);
    cr_assert_eq(hash_of(text), hash);
}

/* INPUT, an ignored key, `opening` so many times, then `closing` as often. INPUT and the key are 7 nodes. */
static const char *padded(const char *start, const char *opening, const char *closing, int count,
                          const char *end)
{
    static char text[TRK_CONFIG_MAX_BYTES + 2];
    char *next = stpcpy(stpcpy(text, INPUT "x-pad: "), start);
    for (int i = 0; i < 2 * count; i++)
        next = stpcpy(next, i < count ? opening : closing);
    stpcpy(next, end);
    return text;
}

Test(reader, limits_hold_at_the_limit_and_refuse_one_beyond)
{
    const int room = TRK_CONFIG_MAX_BYTES - (int)strlen(INPUT "x-pad: #");
    cr_assert(read_text(padded("#", " ", "", room, "")), "%s", error.text);
    assert_refused(padded("#", " ", "", room + 1, ""), "f.yaml: larger than 1048576 bytes");
    cr_assert(read_text(padded("", "[", "]", TRK_CONFIG_MAX_DEPTH - 1, "")), "%s", error.text);
    assert_refused(padded("", "[", "]", TRK_CONFIG_MAX_DEPTH, ""), "f.yaml:2: nested more than 16 deep");
    assert_refused(padded("", "[", "]", 400000, ""), "f.yaml:2: nested more than 16 deep");
    cr_assert(read_text(padded("[", "0,", "", TRK_CONFIG_MAX_NODES - 8, "]")), "%s", error.text);
    assert_refused(padded("[", "0,", "", TRK_CONFIG_MAX_NODES - 7, "]"), "f.yaml:2: more than 20000 keys");
}

Test(reader, merges_cannot_multiply_without_end)
{
    char text[2048];
    FILE *out = fmemopen(text, sizeof text, "w");
    fputs(INPUT "x-0: &m0 {events: 1}\n", out);
    for (int level = 1; level <= 7; level++) {
        fprintf(out, "x-%d: &m%d {<<: [", level, level);
        for (int i = 0; i < 30; i++)
            fprintf(out, "*m%d%s", level - 1, i < 29 ? "," : "]}\n");
    }
    fputs("batch: *m7", out);
    fclose(out);
    cr_assert_not(read_text(text));
    cr_assert_not_null(strstr(error.text, "multiply without end"), "%s", error.text);
}
