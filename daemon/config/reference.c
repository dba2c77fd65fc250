
#include "daemon/config/printer.h"

static void print_range(const struct trk_setting *setting, FILE *out)
{
    struct trk_setting_text low;
    struct trk_setting_text high;
    if (setting->min == 0 && setting->max == 0)
        return;
    if (setting->type == TRK_SETTING_SIZE)
        fprintf(out, ", %s to %s", trk_size_format((uint64_t)setting->min, &low),
                trk_size_format((uint64_t)setting->max, &high));
    else
        fprintf(out, ", %.10g to %.10g", setting->min, setting->max);
}

static void print_kind(const struct trk_setting *setting, FILE *out)
{
    static const char *const names[] = {
        [TRK_SETTING_BOOL] = "`true`, `false`",
        [TRK_SETTING_U32] = "whole number",
        [TRK_SETTING_FLOAT] = "number",
        [TRK_SETTING_SIZE] = "size",
        [TRK_SETTING_TEXT] = "text",
        [TRK_SETTING_PATH] = "path",
    };
    if (setting->type == TRK_SETTING_CHOICE) {
        for (const char *const *choice = setting->choices; *choice; choice++)
            fprintf(out, "%s`%s`", choice == setting->choices ? "" : ", ", *choice);
        return;
    }
    if (setting->type == TRK_SETTING_U32_LIST)
        fprintf(out, "up to %zu whole numbers", setting->capacity);
    else if (setting->type == TRK_SETTING_TEXT_LIST)
        fprintf(out, "up to %zu texts", setting->capacity);
    else if (setting->type == TRK_SETTING_VECTOR)
        fprintf(out, "%zu numbers", setting->capacity);
    else
        fputs(names[setting->type], out);
    print_range(setting, out);
}

static void print_default(const struct trk_setting *setting, FILE *out)
{
    if (setting->type == TRK_SETTING_VECTOR && setting->default_count > 0) {
        fputs("built in", out);
    } else if (trk_setting_has_scalars(setting)) {
        fputs("`[", out);
        for (uint32_t i = 0; i < setting->default_count; i++)
            fprintf(out, "%s%u", i ? ", " : "", ((const uint32_t *)setting->default_items)[i]);
        fputs("]`", out);
    } else if (setting->default_text) {
        fprintf(out, "`%s`", *setting->default_text ? setting->default_text : "\"\"");
    } else {
        fputs("required", out);
    }
}

static void print_rows(const struct trk_setting *table, FILE *out)
{
    const char *head = "\n| Key | Value | Default | Meaning |\n|---|---|---|---|\n";
    for (; table->key; table++) {
        if (table->members)
            continue;
        fprintf(out, "%s| `%s` | ", head, table->key);
        head = "";
        print_kind(table, out);
        fputs(" | ", out);
        print_default(table, out);
        fprintf(out, " | %s |\n", table->help);
    }
}

static void print_default_items(const struct trk_setting *list, FILE *out)
{
    fputs("\nA list in the file replaces the whole of this default:\n\n```yaml\n", out);
    for (uint32_t i = 0; i < list->default_count; i++) {
        fputs("- ", out);
        trk_print_flow_mapping(list->members, (const char *)list->default_items + i * list->item_bytes, out);
        fputc('\n', out);
    }
    fputs("```\n", out);
}

static void print_sections(const struct trk_setting *table, const char *prefix, FILE *out)
{
    for (; table->key; table++) {
        if (!table->members)
            continue;
        char name[128];
        snprintf(name, sizeof name, "%s%s%s", prefix, *prefix ? "." : "", table->key);
        fprintf(out, "\n### `%s`\n\n%s\n", name, table->help);
        if (table->type == TRK_SETTING_LIST)
            fprintf(out, "\nA list of %g to %zu items, each with these keys.\n", table->min, table->capacity);
        print_rows(table->members, out);
        if (table->default_items)
            print_default_items(table, out);
        print_sections(table->members, name, out);
    }
}

void trk_print_reference(const struct trk_setting *table, FILE *out)
{
    print_rows(table, out);
    print_sections(table, "", out);
}
