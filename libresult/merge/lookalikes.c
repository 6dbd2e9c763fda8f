#include "merge/lookalikes.h"

#include "support/text.h"

#include <inttypes.h>

enum {
    NAMED_LOOKALIKES = 3,
    TELLING_SUMS = 20 /* two runs with fewer may well have the same figures by chance */
};

void res_lookalikes_deinit(res_lookalikes *lookalikes)
{
    res_map_deinit(&lookalikes->input_of);
}

static const char *ending_of(const char *path)
{
    const char *dot = strrchr(res_base_name(path), '.');
    return dot ? dot : path + strlen(path);
}

/* Of the path without its ending, which runs/1.res, runs/1.pb.gz and runs/1.perf.data share. */
static uint64_t hash_stem(const char *path, uint64_t seed)
{
    size_t length = (size_t)(ending_of(path) - path);
    if (res_text_ends_with(path, ".pb.gz"))
        length -= strlen(".pb");
    if (res_text_ends_with(path, ".perf.data"))
        length -= strlen(".perf");
    return res_hash_bytes(path, length, seed);
}

/* In run.1 and run.2, the endings name runs and not formats. */
static bool differ_in_format(const char *a, const char *b)
{
    a = ending_of(a);
    b = ending_of(b);
    return !res_text_equals(a, b) && !strpbrk(a, "0123456789") && !strpbrk(b, "0123456789");
}

res_status res_lookalikes_add(res_lookalikes *lookalikes, const res_run *run,
                              const uint64_t *digests, const res_pool *inputs, uint32_t input,
                              const res_listener *listener, res_error *err)
{
    const char *const *names = inputs->entries.items;
    const char *twin = NULL;
    for (size_t e = 0; e < run->events.count; e++) {
        const res_event_data *data = &run->events.items[e];
        uint64_t total = (uint64_t)data->total.value;
        int64_t start = run->info.start_unix_ns;
        /* An equal total, and one more sign. */
        const uint64_t prints[] = {
            hash_stem(names[input], total), start ? res_hash_bytes(&start, sizeof start, total) : 0,
            data->sums.count >= TELLING_SUMS ? res_hash_bytes(&digests[e], sizeof *digests, total)
                                             : 0};
        for (size_t i = 0; total && i < RES_COUNT_OF(prints); i++) {
            uint32_t other = input;
            if (prints[i] && !res_map_get(&lookalikes->input_of, prints[i], &other))
                RES_TRY(res_map_put(&lookalikes->input_of, prints[i], input, err));
            if (other != input && (i > 0 || differ_in_format(names[other], names[input])))
                twin = names[other];
        }
    }
    if (twin && lookalikes->count++ < NAMED_LOOKALIKES)
        res_remark(listener,
                   "warning: %s seems to hold the same run as %s, and both count; if it is a copy "
                   "or an export, leave it out",
                   names[input], twin);
    return RES_OK;
}

void res_lookalikes_conclude(const res_lookalikes *lookalikes, const res_listener *listener)
{
    if (lookalikes->count > NAMED_LOOKALIKES)
        res_remark(listener, "warning: in all, %" PRIu64 " runs seem to count twice",
                   lookalikes->count);
}
