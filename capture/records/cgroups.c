#include "capture/records/cgroups.h"

#include <string.h>

void res_cgroups_deinit(res_cgroups *cgroups)
{
    res_pool_deinit(&cgroups->paths);
    res_map_deinit(&cgroups->path_by_id);
    res_vec_deinit(&cgroups->labels_by_path);
    res_pool_deinit(&cgroups->earlier_paths);
    res_map_deinit(&cgroups->earlier_path_by_id);
}

void res_cgroups_rotate(res_cgroups *cgroups)
{
    const res_cgroups next = {.earlier_paths = cgroups->paths,
                              .earlier_path_by_id = cgroups->path_by_id};
    cgroups->paths = (res_pool){0};
    cgroups->path_by_id = (res_map){0};
    res_cgroups_deinit(cgroups);
    *cgroups = next;
}

res_status res_cgroups_name(res_cgroups *cgroups, uint64_t id, const char *path, res_error *err)
{
    uint32_t index;
    RES_TRY(res_pool_intern(&cgroups->paths, path, strlen(path), &index, err));
    RES_TRY(res_vec_extend(&cgroups->labels_by_path, index + 1, err));
    return res_map_put(&cgroups->path_by_id, id, index, err);
}

res_status res_cgroups_label(res_cgroups *cgroups, res_writer *writer, uint64_t id,
                             uint32_t *labels, res_error *err)
{
    uint32_t index;
    if (!res_map_get(&cgroups->path_by_id, id, &index) &&
        res_map_get(&cgroups->earlier_path_by_id, id, &index))
        RES_TRY(res_cgroups_name(cgroups, id, cgroups->earlier_paths.entries.items[index], err));
    if (!res_map_get(&cgroups->path_by_id, id, &index)) {
        cgroups->unknown_samples++;
        return RES_OK;
    }
    uint32_t *known = &cgroups->labels_by_path.items[index];
    const res_label label = {RES_LABEL_CGROUP, cgroups->paths.entries.items[index]};
    if (!*known)
        RES_TRY(res_writer_add_labels(writer, &label, 1, known, err));
    *labels = *known;
    return RES_OK;
}
