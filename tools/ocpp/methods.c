#include "tools/ocpp/methods.h"

#include <sys/param.h>

struct method_name method_name_of(struct bytes text) {
    struct method_name name = {.length = text.length};
    if (text.length <= MESSAGE_NAME_BYTES) {
        bytes_copy_to(name.text, text);
    }
    return name;
}

static void take_method(void *context, struct response *rows) {
    *(struct method_name *)context = method_name_of(response_take_bytes(rows));
}

enum status methods_ask_next(struct history_store *store, struct bytes station, int64_t day,
                             struct method_name *method, struct error *error) {
    assert(method->length <= MESSAGE_NAME_BYTES);
    const struct wire_value values[] = {wire_value_of(station), VALUE_DAY(day),
                                        wire_value_of(method_name_bytes(method))};
    struct cluster_request request = STORE_REQUEST(store, SELECT_NEXT_METHOD, values);
    request.on_result = take_method;
    request.context = method;
    return cluster_submit(store->cluster, &request, error);
}

/* All days hop together, until the last has no further method. */
static enum status list_days(struct history_store *store, struct bytes station, int64_t first_day,
                             size_t count, struct keyed_list *methods, struct error *error) {
    struct method_name names[PROBED_DAYS] = {0};
    bool is_done[PROBED_DAYS] = {false};
    enum status status = STATUS_OK;

    while (status == STATUS_OK && memchr(is_done, false, count) != NULL) {
        for (size_t i = 0; i < count && status == STATUS_OK; i++) {
            if (!is_done[i]) {
                status = methods_ask_next(store, station, first_day + (int64_t)i, &names[i], error);
            }
        }
        status = status == STATUS_OK ? cluster_drain(store->cluster, error) : status;

        for (size_t i = 0; i < count && status == STATUS_OK; i++) {
            struct bytes name = method_name_bytes(&names[i]);
            is_done[i] = name.length == 0 || name.length > MESSAGE_NAME_BYTES;
            if (!is_done[i] && keyed_list_find(methods, name) == NULL &&
                keyed_list_add(methods, name, &names[i], sizeof(names[i])) == NULL) {
                status = error_no_memory(error);
            }
        }
    }
    return status;
}

enum status methods_list(struct history_store *store, struct bytes station, int64_t first_day,
                         int64_t last_day, struct keyed_list *methods, struct error *error) {
    enum status status = STATUS_OK;
    for (int64_t day = first_day; day <= last_day && status == STATUS_OK; day += PROBED_DAYS) {
        size_t count = (size_t)MIN(last_day - day + 1, PROBED_DAYS);
        status = list_days(store, station, day, count, methods, error);
    }
    return status;
}
