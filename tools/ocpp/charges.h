/* A station's charges, put together from their steps in `transactions`. */
#ifndef TOOLS_OCPP_CHARGES_H
#define TOOLS_OCPP_CHARGES_H

#include "tools/ocpp/store.h"

/* What no step tells is empty, NO_NUMBER or NaN. */
struct charge {
    struct bytes id;
    int32_t evse_id;
    int32_t connector_id;
    struct bytes id_tag;
    struct bytes stop_reason;

    /* When things happened. */
    int64_t started_at;
    int64_t ended_at;
    int64_t first_seen_at;
    int64_t last_seen_at;

    /* When they were logged. Without a start, its commands may go back to `searched_from`. */
    int64_t searched_from;
    int64_t first_logged_at;
    int64_t last_logged_at;

    double first_wh;
    double last_wh;
    int64_t first_wh_logged_at;
    int64_t last_wh_logged_at;
    bool is_abandoned; /* It has no end, but another charge has begun in its place. */
};

/* Start with zeros. */
struct charge_list {
    struct buffer charges; /* struct charge, by id and then by time. */
    struct arena arena;
};

void charges_free(struct charge_list *list);

/* A store that is not current has none. */
enum status charges_read(struct history_store *store, struct bytes station,
                         struct charge_list *list, struct error *error);

/* The charge that a command with this id and this time belongs to, or NULL. */
const struct charge *charges_find(const struct charge_list *list, struct bytes id,
                                  int64_t logged_at);

/* NaN unless its start and two readings are known. */
double charge_energy_wh(const struct charge *charge);

/* One that is still open reaches to the end of time. */
bool charge_overlaps(const struct charge *charge, int64_t from, int64_t to);

#endif
