#include "daemon/config/printer.h"

#include <ctype.h>
#include <string.h>

/* A layer name such as B1 or D2+ needs no quotes. */
static void print_text(const char *text, FILE *out)
{
    if (isupper((uint8_t)text[0]) && isdigit((uint8_t)text[1]) &&
        text[1 + strspn(text + 1, "0123456789+-")] == '\0') {
        fputs(text, out);
        return;
    }
    fputc('"', out);
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            fputc('\\', out);
        fputc(*text, out);
    }
    fputc('"', out);
}

static const char *item_of(const struct trk_setting *list, const char *values, uint32_t index)
{
    return values + list->offset + index * list->item_bytes;
}

static void print_flow_value(const struct trk_setting *setting, const char *values, FILE *out);

void trk_print_flow_mapping(const struct trk_setting *table, const void *values, FILE *out)
{
    fputc('{', out);
    for (const struct trk_setting *setting = table; setting->key; setting++) {
        fprintf(out, "%s%s: ", setting == table ? "" : ", ", setting->key);
        print_flow_value(setting, values, out);
    }
    fputc('}', out);
}

static void print_flow_list(const struct trk_setting *list, const char *values, FILE *out)
{
    fputc('[', out);
    for (uint32_t i = 0; i < trk_setting_count(list, values); i++) {
        fputs(i ? ", " : "", out);
        if (list->type == TRK_SETTING_LIST) {
            trk_print_flow_mapping(list->members, item_of(list, values, i), out);
        } else {
            struct trk_setting element = trk_setting_element(list, i);
            print_flow_value(&element, values, out);
        }
    }
    fputc(']', out);
}

static void print_flow_value(const struct trk_setting *setting, const char *values, FILE *out)
{
    struct trk_setting_text room;
    if (setting->type == TRK_SETTING_GROUP)
        trk_print_flow_mapping(setting->members, values + setting->offset, out);
    else if (setting->type == TRK_SETTING_LIST || trk_setting_has_scalars(setting))
        print_flow_list(setting, values, out);
    else if (setting->type == TRK_SETTING_TEXT || setting->type == TRK_SETTING_PATH)
        print_text(trk_setting_format(setting, values, &room), out);
    else
        fputs(trk_setting_format(setting, values, &room), out);
}

/* The cursor stands where the first key goes. */
static void print_block_mapping(const struct trk_setting *table, const char *values, int indent, FILE *out)
{
    for (const struct trk_setting *setting = table; setting->key; setting++) {
        fprintf(out, "%*s", setting == table ? 0 : indent, "");
        trk_print_setting(setting, values, indent, out);
    }
}

static void print_block_items(const struct trk_setting *list, const char *values, int indent, FILE *out)
{
    for (uint32_t i = 0; i < trk_setting_count(list, values); i++) {
        fprintf(out, "%*s- ", indent, "");
        if (list->default_items) { /* a table of figures reads best with a line for each row */
            trk_print_flow_mapping(list->members, item_of(list, values, i), out);
            fputc('\n', out);
        } else {
            print_block_mapping(list->members, item_of(list, values, i), indent + 2, out);
        }
    }
}

void trk_print_setting(const struct trk_setting *setting, const char *values, int indent, FILE *out)
{
    if (setting->type == TRK_SETTING_GROUP && setting->members->key) {
        fprintf(out, "%s:\n%*s", setting->key, indent + 2, "");
        print_block_mapping(setting->members, values + setting->offset, indent + 2, out);
    } else if (setting->type == TRK_SETTING_LIST && trk_setting_count(setting, values) > 0) {
        fprintf(out, "%s:\n", setting->key);
        print_block_items(setting, values, indent + 2, out);
    } else {
        fprintf(out, "%s: ", setting->key);
        print_flow_value(setting, values, out);
        fputc('\n', out);
    }
}
