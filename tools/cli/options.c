#include "tools/cli/options.h"

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>

#include "reco/base/error.h"

enum {
    MAX_OPTIONS = 48,
    FIRST_OPTION_CODE = 256, /* above the characters that getopt_long returns */
    HELP_COLUMN = 28,
};

/* The options of both tables, each with the field that receives its value. */
struct parser {
    struct entry {
        const struct trk_option *option;
        void *field;
        bool given;
    } entries[MAX_OPTIONS];
    int count;
    bool wants_help;
};

int trk_complain(const char *command, int exit_code, const char *format, ...)
{
    char message[2 * sizeof(struct trk_error)];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    (void)fprintf(stderr, "trackctl %s: %s\n", command, message);
    return exit_code;
}

static bool is_operand(const struct trk_option *option)
{
    return option->name[0] != '-';
}

struct synopsis {
    char text[128];
};

static void append(struct synopsis *words, const char *separator, const char *word)
{
    size_t used = strlen(words->text);
    (void)snprintf(words->text + used, sizeof words->text - used, "%s%s", separator, word);
}

/* "--events N", "--backend auto|cpu|cuda", "RAW" */
static struct synopsis synopsis(const struct trk_option *option)
{
    struct synopsis words = {""};
    append(&words, "", option->name);
    if (option->value_name)
        append(&words, " ", option->value_name);
    for (size_t i = 0; option->choices && option->choices[i]; i++)
        append(&words, i == 0 ? " " : "|", option->choices[i]);
    return words;
}

static bool store_number(const struct entry *entry, const char *text, struct trk_error *error)
{
    const struct trk_option *option = entry->option;
    const bool whole = option->type != TRK_OPTION_NUMBER;
    char *end = NULL;
    errno = 0;
    unsigned long long count = whole ? strtoull(text, &end, 10) : 0;
    double number = whole ? (double)count : strtod(text, &end);
    if (end == text || *end != '\0' || (whole && !isdigit((unsigned char)text[0])))
        return trk_fail(error, "%s needs a %snumber, not '%s'", option->name, whole ? "whole " : "", text);

    double max = option->max;
    if (max == 0)
        max = option->type == TRK_OPTION_U32 ? UINT32_MAX : DBL_MAX;
    if (number < option->min)
        return trk_fail(error, "%s must be at least %.15g, not %s", option->name, option->min, text);
    if (number > max && max < DBL_MAX)
        return trk_fail(error, "%s must be at most %.15g, not %s", option->name, max, text);
    if (errno == ERANGE || !(number <= max))
        return trk_fail(error, "%s cannot be %s", option->name, text);

    if (option->type == TRK_OPTION_U32)
        *(uint32_t *)entry->field = (uint32_t)count;
    else if (option->type == TRK_OPTION_U64)
        *(uint64_t *)entry->field = count;
    else
        *(double *)entry->field = number;
    return true;
}

static bool store_choice(const struct entry *entry, const char *text, struct trk_error *error)
{
    for (uint32_t i = 0; entry->option->choices[i]; i++)
        if (strcmp(entry->option->choices[i], text) == 0) {
            memcpy(entry->field, &i, sizeof i);
            return true;
        }
    struct synopsis expected = synopsis(entry->option);
    return trk_fail(error, "'%s' is not one of %s", text, expected.text);
}

static bool store(const struct entry *entry, const char *text, struct trk_error *error)
{
    switch (entry->option->type) {
    case TRK_OPTION_FLAG:
        *(bool *)entry->field = true;
        return true;
    case TRK_OPTION_TEXT:
        *(const char **)entry->field = text;
        return true;
    case TRK_OPTION_TEXT_LIST: {
        struct trk_text_list *list = entry->field;
        if (list->count == TRK_MAX_OPTION_REPEATS)
            return trk_fail(error, "%s may be given at most %u times", entry->option->name, list->count);
        list->items[list->count++] = text;
        return true;
    }
    case TRK_OPTION_CHOICE:
        return store_choice(entry, text, error);
    default:
        return store_number(entry, text, error);
    }
}

static void add_table(struct parser *parser, const struct trk_option *option, void *values)
{
    for (; option && option->name; option++) {
        assert(parser->count < MAX_OPTIONS);
        struct entry *entry = &parser->entries[parser->count++];
        *entry = (struct entry){.option = option, .field = (char *)values + option->offset};
        struct trk_error error;
        bool default_is_valid = !option->default_text || store(entry, option->default_text, &error);
        assert(default_is_valid);
    }
}

static bool accept_value(struct entry *entry, const char *text, struct trk_error *error)
{
    assert(entry->option);
    if (entry->given && entry->option->type != TRK_OPTION_TEXT_LIST)
        return trk_fail(error, "%s is given twice", entry->option->name);
    if (text && !*text)
        return trk_fail(error, "%s must not be empty", entry->option->name);
    entry->given = true;
    return store(entry, text, error);
}

static bool accept_operand(struct parser *parser, const char *text, struct trk_error *error)
{
    for (int i = 0; i < parser->count; i++)
        if (is_operand(parser->entries[i].option) && !parser->entries[i].given)
            return accept_value(&parser->entries[i], text, error);
    return trk_fail(error, "unexpected argument '%s'", text);
}

/* getopt takes abbreviations, but a later option could change their meaning. */
static bool is_abbreviated(const struct entry *entry, int typed_length)
{
    assert(entry->option);
    return (size_t)typed_length < strlen(entry->option->name);
}

static bool read_options(struct parser *parser, int argc, char **argv, struct trk_error *error)
{
    struct option known[MAX_OPTIONS + 2] = {{.name = "help", .val = 'h'}};
    for (int i = 0, count = 1; i < parser->count; i++) {
        const struct trk_option *option = parser->entries[i].option;
        if (!is_operand(option))
            known[count++] = (struct option){.name = option->name + strlen("--"),
                                             .has_arg = option->type != TRK_OPTION_FLAG,
                                             .val = FIRST_OPTION_CODE + i};
    }
    optind = 0; /* starts getopt afresh */
    for (int code; (code = getopt_long(argc, argv, ":h", known, NULL)) != -1;) {
        const char *word = argv[optind - (optarg == argv[optind - 1] ? 2 : 1)];
        const int length = (int)strcspn(word, "=");
        if (code == 'h')
            parser->wants_help = true;
        else if (code == ':')
            return trk_fail(error, "%s needs a value", word);
        else if (code == '?' && optopt >= FIRST_OPTION_CODE)
            return trk_fail(error, "%.*s takes no value", length, word);
        else if (code == '?' && optopt != 0)
            return trk_fail(error, "unknown option '-%c'", optopt);
        else if (code == '?' || is_abbreviated(&parser->entries[code - FIRST_OPTION_CODE], length))
            return trk_fail(error, "unknown option '%.*s'", length, word);
        else if (!accept_value(&parser->entries[code - FIRST_OPTION_CODE], optarg, error))
            return false;
    }
    return true;
}

static bool read_arguments(struct parser *parser, int argc, char **argv, struct trk_error *error)
{
    if (!read_options(parser, argc, argv, error))
        return false;
    for (int i = optind; i < argc; i++)
        if (!accept_operand(parser, argv[i], error))
            return false;
    for (int i = 0; i < parser->count; i++)
        if (parser->entries[i].option->required && !parser->entries[i].given) {
            struct synopsis missing = synopsis(parser->entries[i].option);
            return trk_fail(error, "%s is required", missing.text);
        }
    return true;
}

static void print_help(const struct parser *parser, const char *command, const char *description)
{
    printf("Usage: trackctl %s", command);
    for (int i = 0; i < parser->count; i++) {
        const struct trk_option *option = parser->entries[i].option;
        struct synopsis words = synopsis(option);
        if (option->required || is_operand(option))
            printf(option->required ? " %s" : " [%s]", words.text);
    }
    printf(" [OPTION]...\n\n%s\n\n", description);
    for (int i = 0; i < parser->count; i++) {
        const struct trk_option *option = parser->entries[i].option;
        struct synopsis words = synopsis(option);
        printf("  %-*s  %s", HELP_COLUMN - 4, words.text, option->help);
        if (option->default_text)
            printf(" (default: %s)", option->default_text);
        putchar('\n');
    }
    printf("  %-*s  Show this help\n", HELP_COLUMN - 4, "--help");
}

bool trk_parse_options(const struct trk_command_line *line, int argc, char **argv, int *exit_code)
{
    struct parser parser = {0};
    struct trk_error error;
    add_table(&parser, line->options, line->values);
    add_table(&parser, line->more_options, line->more_values);
    bool ok = read_arguments(&parser, argc, argv, &error);
    *exit_code = EXIT_SUCCESS;
    if (parser.wants_help)
        print_help(&parser, argv[0], line->description);
    else if (!ok)
        *exit_code = trk_complain(argv[0], EX_USAGE, "%s; see 'trackctl %s --help'", error.text, argv[0]);
    return ok && !parser.wants_help;
}

const char *trk_peek_option(const char *name, int argc, char **argv)
{
    size_t length = strlen(name);
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], name) == 0 && i + 1 < argc)
            return argv[i + 1];
        if (strncmp(argv[i], name, length) == 0 && argv[i][length] == '=')
            return argv[i] + length + 1;
    }
    return NULL;
}
