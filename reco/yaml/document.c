/* libyaml's loader takes quadratic time over deep nesting and many anchors, and stops at the first document.
 * So a pass over the parser's events vets the file before it is loaded. */
#include "reco/yaml/reader.h"

#include <string.h>
#include <strings.h>

struct yaml_file {
    const char *path;
    const uint8_t *bytes;
    size_t size;
    unsigned documents, depth, nodes;
};

size_t trk_node_line(const yaml_node_t *node)
{
    return node ? node->start_mark.line + 1 : 1;
}

bool trk_node_is_null(const yaml_node_t *node)
{
    if (!node)
        return true;
    if (node->type != YAML_SCALAR_NODE || node->data.scalar.style != YAML_PLAIN_SCALAR_STYLE)
        return false;
    const char *text = (const char *)node->data.scalar.value;
    return *text == '\0' || strcmp(text, "~") == 0 || strcasecmp(text, "null") == 0;
}

static size_t line_at_offset(const struct yaml_file *file, size_t offset)
{
    size_t line = 1;
    for (size_t i = 0; i < offset && i < file->size; i++)
        line += file->bytes[i] == '\n';
    return line;
}

static bool is_indented_with_tab(const struct yaml_file *file, size_t line)
{
    size_t offset = 0;
    for (; line > 1 && offset < file->size; offset++)
        line -= file->bytes[offset] == '\n';
    while (offset < file->size && file->bytes[offset] == ' ')
        offset++;
    return offset < file->size && file->bytes[offset] == '\t';
}

static bool fail_as_parser(const struct yaml_file *file, const yaml_parser_t *parser, struct trk_error *error)
{
    if (parser->error == YAML_MEMORY_ERROR || !parser->problem)
        return trk_fail(error, "%s: no memory to read it", file->path);
    if (parser->error == YAML_READER_ERROR)
        return trk_fail(error, "%s:%zu: %s; save the file as UTF-8 text", file->path,
                        line_at_offset(file, parser->problem_offset), parser->problem);
    size_t line = parser->problem_mark.line + 1;
    if (is_indented_with_tab(file, line))
        return trk_fail(error, "%s:%zu: the line is indented with a tab; YAML needs spaces", file->path,
                        line);
    trk_fail(error, "%s:%zu: not valid YAML at column %zu: %s", file->path, line,
             parser->problem_mark.column + 1, parser->problem);
    if (parser->context)
        trk_fail(error, "%s (%s, line %zu)", error->text, parser->context, parser->context_mark.line + 1);
    return false;
}

/* A tag such as !include asks for something that we would not do. */
static bool is_known_tag(const yaml_char_t *tag)
{
    static const char *const known[] = {YAML_STR_TAG,  YAML_INT_TAG, YAML_FLOAT_TAG,
                                        YAML_BOOL_TAG, YAML_SEQ_TAG, YAML_MAP_TAG};
    for (size_t i = 0; tag && i < sizeof known / sizeof *known; i++)
        if (strcmp((const char *)tag, known[i]) == 0)
            return true;
    return !tag;
}

static bool check_event(struct yaml_file *file, const yaml_event_t *event, struct trk_error *error)
{
    const yaml_char_t *tag = NULL;
    switch (event->type) {
    case YAML_DOCUMENT_START_EVENT:
        file->documents++;
        return true;
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
        file->depth--;
        return true;
    case YAML_SEQUENCE_START_EVENT:
        tag = event->data.sequence_start.tag;
        file->depth++;
        break;
    case YAML_MAPPING_START_EVENT:
        tag = event->data.mapping_start.tag;
        file->depth++;
        break;
    case YAML_SCALAR_EVENT:
        if (file->depth == 0 && event->data.scalar.length == 0)
            return true; /* a "---" with nothing after it */
        if (memchr(event->data.scalar.value, '\0', event->data.scalar.length))
            return trk_fail(error, "the text holds a NUL character");
        tag = event->data.scalar.tag;
        break;
    case YAML_ALIAS_EVENT:
        break;
    default:
        return true;
    }
    if (file->documents > 1)
        return trk_fail(error, "a second YAML document starts here; remove the '---' before it");
    if (file->depth > TRK_CONFIG_MAX_DEPTH)
        return trk_fail(error, "nested more than %d deep", TRK_CONFIG_MAX_DEPTH);
    if (++file->nodes > TRK_CONFIG_MAX_NODES)
        return trk_fail(error, "more than %d keys and values", TRK_CONFIG_MAX_NODES);
    return is_known_tag(tag) || trk_fail(error, "the tag '%.100s' is not supported", (const char *)tag);
}

static bool check_events(struct yaml_file *file, yaml_parser_t *parser, struct trk_error *error)
{
    for (bool more = true; more;) {
        yaml_event_t event;
        if (!yaml_parser_parse(parser, &event))
            return fail_as_parser(file, parser, error);
        bool good = check_event(file, &event, error) ||
                    trk_fail(error, "%s:%zu: %s", file->path, event.start_mark.line + 1, error->text);
        more = event.type != YAML_STREAM_END_EVENT;
        yaml_event_delete(&event);
        if (!good)
            return false;
    }
    return true;
}

/* Rejects characters that come with text pasted from a web page. The parser would accept them or report the
 * wrong cause. */
static bool check_pasted_text(const struct yaml_file *file, struct trk_error *error)
{
    static const char *const marks[][2] = {
        {"\u00A0", "a no-break space; retype the spaces"},
        {"\u200B", "an invisible zero-width space; retype the line"},
        {"\u201C", "curly quotes; use straight ones"},
        {"```", "a Markdown fence; remove it"},
    };
    bool in_comment = false;
    for (size_t offset = 0; offset < file->size; offset++) {
        const uint8_t *next = file->bytes + offset;
        in_comment = *next == '#' || (in_comment && *next != '\n');
        for (size_t i = 0; !in_comment && i < sizeof marks / sizeof *marks; i++) {
            size_t length = strlen(marks[i][0]);
            if (length <= file->size - offset && memcmp(next, marks[i][0], length) == 0)
                return trk_fail(error, "%s:%zu: the line has %s", file->path, line_at_offset(file, offset),
                                marks[i][1]);
        }
    }
    return true;
}

/* Loads the document, or only checks the file if `document` is NULL. */
static bool parse(struct yaml_file *file, yaml_document_t *document, struct trk_error *error)
{
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser))
        return trk_fail(error, "%s: no memory to read it", file->path);
    yaml_parser_set_input_string(&parser, file->size ? file->bytes : (const uint8_t *)"", file->size);
    bool good = document ? yaml_parser_load(&parser, document) || fail_as_parser(file, &parser, error)
                         : check_events(file, &parser, error);
    yaml_parser_delete(&parser);
    return good;
}

uint8_t *trk_document_bytes(const char *path, size_t *size)
{
    const size_t room = TRK_CONFIG_MAX_BYTES + 1; /* one more shows a file that is too large */
    FILE *file = fopen(path, "rbe");
    if (!file)
        return NULL;
    uint8_t *bytes = malloc(room);
    *size = bytes ? fread(bytes, 1, room, file) : 0;
    if (ferror(file)) {
        free(bytes);
        bytes = NULL;
    }
    (void)fclose(file);
    return bytes;
}

bool trk_document_load(yaml_document_t *document, const char *path, const uint8_t *bytes, size_t size,
                       struct trk_error *error)
{
    struct yaml_file file = {.path = path, .bytes = bytes, .size = size};
    if (size > TRK_CONFIG_MAX_BYTES)
        return trk_fail(error, "%s: larger than %d bytes, so not a configuration", path,
                        TRK_CONFIG_MAX_BYTES);
    return check_pasted_text(&file, error) && parse(&file, NULL, error) && parse(&file, document, error);
}
