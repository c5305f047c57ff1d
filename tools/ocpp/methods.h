/* Which methods a station has on a day. They are found by hopping, one row a hop. */
#ifndef TOOLS_OCPP_METHODS_H
#define TOOLS_OCPP_METHODS_H

#include "tools/common/keyed_list.h"
#include "tools/ocpp/store.h"

enum {
    PROBED_DAYS = 32 /* Most days of a range are empty, so this many are asked together. */
};

struct method_name {
    uint8_t text[MESSAGE_NAME_BYTES];
    size_t length; /* 0 for none. Past the limit for a name that only another writer could store. */
};

struct method_name method_name_of(struct bytes text);

static inline struct bytes method_name_bytes(const struct method_name *name) {
    return (struct bytes){name->text, name->length};
}

/* Queues the request that replaces *method with the day's next one. */
enum status methods_ask_next(struct history_store *store, struct bytes station, int64_t day,
                             struct method_name *method, struct error *error);

/* Adds a struct method_name for each method of these days. */
enum status methods_list(struct history_store *store, struct bytes station, int64_t first_day,
                         int64_t last_day, struct keyed_list *methods, struct error *error);

#endif
