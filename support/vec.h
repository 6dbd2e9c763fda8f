/* Growing arrays. A zeroed one is empty. The macros evaluate `vec` more than once. */
#ifndef SUPPORT_VEC_H
#define SUPPORT_VEC_H

#include "support/error.h"

#define RES_VEC(type)                                                                              \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

/* Frees a vector's items when its scope ends: they are its first member. */
#define RES_AUTO_VEC RES_AUTO_FREE

typedef RES_VEC(uint8_t) res_bytes;
typedef RES_VEC(uint32_t) res_ids;

/* Returns the larger block, or NULL with `items` still valid. */
void *res_vec_grow(void *items, size_t *capacity, size_t count, size_t extra, size_t item_size);

/* Makes room for `extra` more items. */
#define res_vec_reserve(vec, extra, err)                                                           \
    ({                                                                                             \
        res_status reserved_ = RES_OK;                                                             \
        size_t extra_ = (extra);                                                                   \
        if (!(vec)->items || (vec)->capacity - (vec)->count < extra_) {                            \
            void *grown_ = res_vec_grow((void *)(vec)->items, &(vec)->capacity, (vec)->count,      \
                                        extra_, sizeof *(vec)->items);                             \
            if (grown_)                                                                            \
                (vec)->items = grown_;                                                             \
            else                                                                                   \
                reserved_ = res_fail_memory(err);                                                  \
        }                                                                                          \
        reserved_;                                                                                 \
    })

#define res_vec_push(vec, item, err)                                                               \
    ({                                                                                             \
        __typeof__(*(vec)->items) item_ = (item);                                                  \
        res_status pushed_ = res_vec_reserve(vec, 1, err);                                         \
        if (pushed_ == RES_OK)                                                                     \
            (vec)->items[(vec)->count++] = item_;                                                  \
        pushed_;                                                                                   \
    })

#define res_vec_append(vec, source, source_count, err)                                             \
    ({                                                                                             \
        size_t more_ = (source_count);                                                             \
        res_status appended_ = res_vec_reserve(vec, more_, err);                                   \
        if (appended_ == RES_OK && more_) {                                                        \
            __builtin_memcpy((vec)->items + (vec)->count, source, more_ * sizeof *(vec)->items);   \
            (vec)->count += more_;                                                                 \
        }                                                                                          \
        appended_;                                                                                 \
    })

/* Grows the vector to at least `wanted` items; new ones are zeroed. */
#define res_vec_extend(vec, wanted, err)                                                           \
    ({                                                                                             \
        size_t wanted_ = (wanted);                                                                 \
        size_t more_ = wanted_ > (vec)->count ? wanted_ - (vec)->count : 0;                        \
        res_status extended_ = res_vec_reserve(vec, more_, err);                                   \
        if (extended_ == RES_OK && more_) {                                                        \
            __builtin_memset((vec)->items + (vec)->count, 0, more_ * sizeof *(vec)->items);        \
            (vec)->count = wanted_;                                                                \
        }                                                                                          \
        extended_;                                                                                 \
    })

#define res_vec_sort(vec, compare)                                                                 \
    ((vec)->count ? qsort((void *)(vec)->items, (vec)->count, sizeof *(vec)->items, compare)       \
                  : (void)0)

#define res_vec_deinit(vec)                                                                        \
    (free((void *)(vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

#endif
