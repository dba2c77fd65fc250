/* Command lines, described by tables that also give --help. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum trk_option_type {
    TRK_OPTION_FLAG,      /* bool */
    TRK_OPTION_TEXT,      /* const char * */
    TRK_OPTION_TEXT_LIST, /* struct trk_text_list; the option may be repeated */
    TRK_OPTION_U32,       /* uint32_t */
    TRK_OPTION_U64,       /* uint64_t */
    TRK_OPTION_NUMBER,    /* double */
    TRK_OPTION_CHOICE,    /* uint32_t index into `choices` */
};

#define TRK_MAX_OPTION_REPEATS 64

struct trk_text_list {
    const char *items[TRK_MAX_OPTION_REPEATS];
    uint32_t count;
};

/* A table ends with a row whose name is NULL. */
struct trk_option {
    const char *name;       /* "--events", or an operand's name, such as "RAW" */
    const char *value_name; /* for the help; NULL for flags, choices and operands */
    enum trk_option_type type;
    size_t offset;
    const char *help;
    const char *default_text; /* NULL leaves the field as it is */
    double min, max;          /* inclusive; a max of 0 means the type's maximum */
    const char *const *choices;
    bool required;
};

struct trk_command_line {
    const char *description; /* a paragraph for the help, with its line breaks */
    const struct trk_option *options;
    void *values;
    const struct trk_option *more_options; /* a second table with its own struct, or NULL */
    void *more_values;
};

/* argv[0] is the subcommand's name. Returns false after printing the help or an error; the command must then
 * return *exit_code. Text values point into argv. */
bool trk_parse_options(const struct trk_command_line *line, int argc, char **argv, int *exit_code);

/* The value of one option, ahead of parsing; NULL if it is absent. */
const char *trk_peek_option(const char *name, int argc, char **argv);

/* Prints "trackctl COMMAND: MESSAGE" on standard error and returns `exit_code`. */
int trk_complain(const char *command, int exit_code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
