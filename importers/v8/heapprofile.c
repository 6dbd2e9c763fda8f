/* V8's sampling heap profiles: bytes by node of a call tree and, in newer files, the samples. */
#include "format_support/importer.h"

#include "format_support/runs.h"
#include "importers/v8/tree.h"

#include <inttypes.h>

RES_DECLARE_IMPORTER(heapprofile);

bool res_heapprofile_recognise(const res_input *input)
{
    return res_json_has_sign(input, (const char *[]){"head/selfSize", "samples/nodeId", NULL});
}

static res_status add_samples(res_v8_tree *tree, res_json_reader *json, uint32_t run,
                              res_error *err)
{
    res_event event = {RES_SIZE(res_event), .name = "samples.size", .unit = "bytes"};
    uint32_t index;
    uint64_t strays = 0;
    RES_TRY(res_writer_add_event(tree->writer, run, &event, &index, err));
    RES_JSON_EACH(json, RES_JSON_ARRAY) {
        res_sum sum = {.value = -1, .count = 1};
        uint32_t node = UINT32_MAX;
        bool has_id = false;
        RES_JSON_EACH(json, RES_JSON_OBJECT) {
            if (res_json_key_is(json, "size")) {
                sum.value = res_json_scaled(json, 0);
            } else if (res_json_key_is(json, "nodeId")) {
                has_id = true;
                res_map_get(&tree->nodes_by_id, (uint64_t)res_json_integer(json), &node);
            }
        }
        if (sum.value < 0 || !has_id)
            res_json_fail(json, RES_E_CORRUPT, "a sample needs a \"size\" and a \"nodeId\"");
        RES_TRY(json->status);
        /* V8 goes on sampling while it writes the tree, so a sample's node may not be in it. */
        strays += node == UINT32_MAX;
        if (node != UINT32_MAX)
            RES_TRY(res_v8_tree_stack(tree, node, &sum.stack, err));
        RES_TRY(res_writer_add_sum(tree->writer, run, index, &sum, err));
    }
    if (json->status != RES_OK || !strays)
        return json->status;
    return res_note_in_run(json->input, tree->writer, run, err,
                           "%" PRIu64
                           " sample%s of no node in the tree, counted as [unknown] in samples.size",
                           strays, res_plural(strays));
}

res_status res_heapprofile_import(const res_input *input, res_writer *writer, res_error *err)
{
    RES_SCOPED(res_v8_tree_deinit) res_v8_tree tree = {writer};
    RES_SCOPED(res_json_reader_deinit) res_json_reader json;
    size_t samples = 0;
    res_json_reader_init(&json, input, err);
    RES_JSON_EACH(&json, RES_JSON_OBJECT) {
        if (res_json_key_is(&json, "head"))
            RES_TRY(res_v8_tree_read(&tree, &json, err));
        else if (res_json_key_is(&json, "samples"))
            res_json_mark(&json, &samples);
    }
    RES_TRY(res_json_finish(&json));
    RES_TRY(res_v8_tree_link(&tree, err));

    res_run_info info = {RES_SIZE(res_run_info), .id = res_input_run_id(input)};
    res_event event = {RES_SIZE(res_event), .flags = RES_EVENT_NO_COUNTS | RES_EVENT_DEFAULT,
                       .name = "selfSize", .unit = "bytes"};
    uint32_t run;
    uint32_t index;
    RES_TRY(res_writer_begin_run(writer, &info, &run, err));
    RES_TRY(res_writer_add_event(writer, run, &event, &index, err));
    RES_TRY(res_v8_tree_add_selves(&tree, run, index, false, err));
    if (samples) {
        RES_SCOPED(res_json_reader_deinit) res_json_reader list;
        res_json_reader_init_at(&list, input, samples, err);
        RES_TRY(add_samples(&tree, &list, run, err));
    }
    return res_writer_end_run(writer, run, NULL, err);
}
