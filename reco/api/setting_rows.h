/* Shorthand for the rows of a settings table. Define OWNER as the struct that the table describes. */
#pragma once

#define AT(field) .offset = offsetof(OWNER, field)
#define LENGTH(field) (sizeof((OWNER *)0)->field / sizeof((OWNER *)0)->field[0])
#define BOOL(field, text) .type = TRK_SETTING_BOOL, AT(field), .default_text = (text)
#define NUMBER(field, text, low, high)                                                                       \
    .type = TRK_SETTING_U32, AT(field), .default_text = (text), .min = (low), .max = (high)
#define REAL(field, text, low, high)                                                                         \
    .type = TRK_SETTING_FLOAT, AT(field), .default_text = (text), .min = (low), .max = (high)
#define SIZE(field, text, low)                                                                               \
    .type = TRK_SETTING_SIZE, AT(field), .default_text = (text), .min = (low), .max = 0x1p40 /* 1 TiB */
#define CHOICE(field, text, names)                                                                           \
    .type = TRK_SETTING_CHOICE, AT(field), .default_text = (text), .choices = (names)
#define TEXT(field, text)                                                                                    \
    .type = TRK_SETTING_TEXT, AT(field), .default_text = (text), .capacity = LENGTH(field)
#define PATH(field) .type = TRK_SETTING_PATH, AT(field), .default_text = "", .capacity = LENGTH(field)
#define GROUP(field, table) .type = TRK_SETTING_GROUP, AT(field), .members = (table)
#define NUMBERS(field, count, high)                                                                          \
    .type = TRK_SETTING_U32_LIST, AT(field), .capacity = LENGTH(field),                                      \
    .count_offset = offsetof(OWNER, count), .max = (high)
#define VECTOR(field, count, low, high)                                                                      \
    .type = TRK_SETTING_VECTOR, AT(field), .capacity = LENGTH(field),                                        \
    .count_offset = offsetof(OWNER, count), .min = (low), .max = (high)
#define TEXTS(field, count)                                                                                  \
    .type = TRK_SETTING_TEXT_LIST, AT(field), .capacity = LENGTH(field),                                     \
    .count_offset = offsetof(OWNER, count), .item_bytes = sizeof((OWNER *)0)->field[0]
#define LIST(field, count, table)                                                                            \
    .type = TRK_SETTING_LIST, AT(field), .capacity = LENGTH(field), .count_offset = offsetof(OWNER, count),  \
    .item_bytes = sizeof((OWNER *)0)->field[0], .members = (table)
