#include "importers/vtune/run_info.h"

#include "format_support/text/number.h"
#include "support/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libxml/parser.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_XML_BYTES = 1 << 20, NS_PER_UTC_TICK = 100, NS_PER_SECOND = 1000000000 };

typedef struct reader {
    res_vtune_db *db;
    res_run_info *info;
    const char *unread;
    bool lacks_memory;
} reader;

RES_DEFINE_SCOPED(xmlDoc, xmlFreeDoc)
RES_DEFINE_SCOPED(DIR, closedir)

static char *keep(reader *r, const char *text)
{
    char *copy = res_arena_copy(&r->db->arena, text, strlen(text));
    r->lacks_memory |= !copy;
    return copy;
}

static res_vtune_table *first_row(reader *r, const char *name, const char *columns)
{
    res_vtune_table *table = res_vtune_table_open(r->db, name, columns);
    res_vtune_table_next(table);
    return table;
}

static void set_start(reader *r, int64_t time, int64_t ns_per_tick)
{
    int64_t ns;
    if (time > 0 && !__builtin_mul_overflow(time, ns_per_tick, &ns))
        r->info->start_unix_ns = ns;
}

static void read_database(reader *r)
{
    static const char *const factors[] = {"contexts_per_core", "cores_per_package",
                                          "packages_per_node"};
    res_vtune_table *node =
        first_row(r, "dd_hw_node",
                  "?machine_name ?arch ?contexts_per_core ?cores_per_package ?packages_per_node "
                  "?context_count");
    r->info->host = keep(r, res_vtune_table_text(node, "machine_name"));
    /* Only newer versions count the CPUs, and the cores of a hybrid CPU differ. */
    int64_t cpus = res_vtune_table_number(node, "context_count");
    if (cpus <= 0) {
        cpus = 1;
        for (size_t i = 0; i < RES_COUNT_OF(factors); i++) {
            int64_t factor = res_vtune_table_number(node, factors[i]);
            cpus *= factor > 0 && factor <= UINT16_MAX ? factor : 0;
        }
    }
    r->info->cpu_count = cpus <= UINT32_MAX ? (uint32_t)cpus : 0;

    res_vtune_table *architectures = res_vtune_table_open(r->db, "dd_architecture", "?name");
    res_vtune_table_seek(architectures, res_vtune_table_number(node, "arch"));
    if (res_text_equals(res_vtune_table_text(architectures, "name"), "%X86_64"))
        r->info->architecture = "x86_64";
    res_vtune_table *system = first_row(r, "dd_os_info", "?kernel_release");
    r->info->kernel = keep(r, res_vtune_table_text(system, "kernel_release"));
    res_vtune_table *package = first_row(r, "dd_package", "?brand_name");
    r->info->cpu_model = keep(r, res_vtune_table_text(package, "brand_name"));
    res_vtune_table *clocks = first_row(r, "dd_marker_info", "?utc_time");
    set_start(r, res_vtune_table_number(clocks, "utc_time"), NS_PER_UTC_TICK);
}

/* libxml2 would print it. */
static void swallow_error(void *context, const xmlError *error)
{
    reader *r = context;
    r->lacks_memory |= error->code == XML_ERR_NO_MEMORY;
}

/* NULL if the file is absent or unreadable. */
static xmlDoc *read_xml(reader *r, DIR *folder, const char *name)
{
    int fd = openat(dirfd(folder), name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 && errno == ENOENT)
        return NULL;
    xmlDoc *document = NULL;
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
        status.st_size <= MAX_XML_BYTES) {
        /* The cast is for releases before 2.12, whose error is not const. */
        xmlSetStructuredErrorFunc(r, (xmlStructuredErrorFunc)swallow_error);
        document = xmlReadFd(fd, NULL, NULL, XML_PARSE_NONET);
        xmlSetStructuredErrorFunc(NULL, NULL);
    }
    if (fd >= 0)
        close(fd);
    /* VTune writes no DTD, whose entities could expand without bound. */
    if (document && !document->intSubset)
        return document;
    xmlFreeDoc(document);
    r->unread = keep(r, name);
    return NULL;
}

/* VTune does not declare all its prefixes, and libxml2 leaves those in the name. */
static bool is_element(const xmlNode *node, const char *name)
{
    if (node->type != XML_ELEMENT_NODE)
        return false;
    const char *colon = strchr((const char *)node->name, ':');
    return res_text_equals(colon ? colon + 1 : (const char *)node->name, name);
}

static xmlNode *child(const xmlNode *parent, const char *name)
{
    xmlNode *node = parent ? parent->children : NULL;
    while (node && !is_element(node, name))
        node = node->next;
    return node;
}

/* Takes the text, which libxml2 has made. NULL if it is absent or empty. */
static char *keep_xml(reader *r, xmlChar *text)
{
    char *copy = text && *text ? keep(r, (const char *)text) : NULL;
    xmlFree(text);
    return copy;
}

static const char *text_or(reader *r, const xmlNode *parent, const char *name, const char *known)
{
    const char *text = keep_xml(r, xmlNodeGetContent(child(parent, name)));
    return text ? text : known;
}

static void read_description(reader *r, DIR *folder)
{
    const struct dirent *entry;
    while ((entry = readdir(folder)) &&
           (entry->d_name[0] == '.' || !res_is_vtune_description(entry->d_name)))
        continue;
    RES_SCOPED(xmlFreeDoc_scoped) xmlDoc *document =
        entry ? read_xml(r, folder, entry->d_name) : NULL;
    const xmlNode *facts = child(xmlDocGetRootElement(document), "rdmgr");
    res_run_info *info = r->info;
    info->host = text_or(r, facts, "hostname", info->host);
    info->cpu_model = text_or(r, facts, "CPUBrandName", info->cpu_model);
    info->tool = text_or(r, facts, "product", info->tool);
    int64_t number;
    if (res_integer_parse(text_or(r, facts, "logicalCPUCount", ""), &number) && number > 0 &&
        number <= UINT32_MAX)
        info->cpu_count = (uint32_t)number;
    if (!info->start_unix_ns &&
        res_integer_parse(text_or(r, facts, "collectionTimeBegin", ""), &number))
        set_start(r, number, NS_PER_SECOND);
}

/* Cuts the next argument off `*rest`. VTune's command line quotes each, and its GUI none. */
static const char *next_argument(char **rest)
{
    char *start = *rest + strspn(*rest, " ");
    char *in = start;
    char *out = start;
    if (!*in)
        return NULL;
    for (bool is_quoted = false; *in && (is_quoted || *in != ' '); in++) {
        if (*in == '"') {
            is_quoted = !is_quoted;
            continue;
        }
        in += in[0] == '\\' && in[1] == '"';
        *out++ = *in;
    }
    *rest = in + (*in != '\0');
    *out = '\0';
    return start;
}

static void read_command(reader *r, DIR *folder)
{
    RES_SCOPED(xmlFreeDoc_scoped) xmlDoc *document = read_xml(r, folder, RES_VTUNE_SETTINGS);
    const xmlNode *workload = child(child(xmlDocGetRootElement(document), "workload"), "workload");
    const char *program = keep_xml(r, xmlGetProp(workload, BAD_CAST "launch_app.app_to_launch"));
    char *rest = keep_xml(r, xmlGetProp(workload, BAD_CAST "launch_app.app_parameters"));
    if (!program)
        return;
    size_t most = 2 + (rest ? strlen(rest) / 2 : 0);
    const char **words = (const char **)res_arena_calloc(&r->db->arena, most, sizeof *words);
    r->lacks_memory |= !words;
    r->info->command = words;
    for (const char *word = program; words && word; word = rest ? next_argument(&rest) : NULL)
        words[r->info->command_count++] = word;
}

static DIR *open_folder(reader *r)
{
    const res_input *input = r->db->input;
    if (input->folder)
        return opendir(input->folder);
    if (!input->real_path || !res_text_ends_with(input->real_path, "/" RES_VTUNE_DATABASE))
        return NULL;
    char *path = keep(r, input->real_path);
    if (!path)
        return NULL;
    path[strlen(path) - strlen(RES_VTUNE_DATABASE)] = '\0';
    return opendir(path);
}

res_status res_vtune_read_run_info(res_vtune_db *db, res_run_info *info, const char **unread,
                                   res_error *err)
{
    reader r = {db, info};
    read_database(&r);
    RES_SCOPED(closedir_scoped) DIR *folder = open_folder(&r);
    if (folder) {
        read_description(&r, folder);
        read_command(&r, folder);
    }
    *unread = r.unread;
    return r.lacks_memory ? res_fail_memory(err) : res_vtune_db_check(db, err);
}
