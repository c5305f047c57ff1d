/* The stations as they last were, from `stations` and `problems`. */
#ifndef TOOLS_OCPP_FLEET_H
#define TOOLS_OCPP_FLEET_H

#include "tools/common/keyed_list.h"
#include "tools/ocpp/store.h"

/* The first that applies. */
enum health {
    HEALTH_FAULTED, /* A connector is faulted now. */
    HEALTH_SILENT,  /* It was not heard for an hour, nor for two of its heartbeat intervals. */
    HEALTH_ERRORS,  /* It had a fault or an error in the last day. */
    HEALTH_OK,
    HEALTH_COUNT,
};

extern const char *const health_names[HEALTH_COUNT];

struct fleet_connector {
    int32_t evse_id; /* Or NO_NUMBER. */
    int32_t connector_id;
    struct bytes status;
    struct bytes error_code; /* Or empty, as may be `info`. */
    struct bytes info;
    int64_t reported_at;
};

struct fleet_problem {
    int64_t created_at; /* NO_NUMBER if there is none. */
    struct bytes verdict;
    struct bytes method;
    struct bytes reason;
};

struct fleet_station {
    struct bytes name;    /* A NUL follows it. */
    int64_t last_heard;   /* Or NO_NUMBER. */
    int64_t last_command; /* The latest time of either side's frames, or NO_NUMBER. */
    int64_t heartbeat_seconds;
    size_t first_connector;
    size_t connector_count;
    enum health health;

    /* Of the last day. */
    int64_t faults;
    int64_t errors;
    int64_t rejections;
    struct fleet_problem last_problem; /* The latest fault or error. */
};

/* Start with zeros. */
struct fleet {
    struct keyed_list stations; /* struct fleet_station, by name. */
    struct buffer connectors;   /* struct fleet_connector. */
    struct arena arena;
    int64_t now;
    int64_t days_left; /* Of those that fleet_read_names might have read. */
    bool failed;       /* Memory ran out. */
};

void fleet_free(struct fleet *fleet);

/* Reads one station, or all if the name is empty. A store that is not current has none. */
enum status fleet_read(struct history_store *store, struct bytes name, struct fleet *fleet,
                       struct error *error);

/*
 * For a history that awaits its backfill: reads only names from `commands`, with the midnight of
 * the latest day as `last_command`. It stops after that many days of all stations together.
 */
enum status fleet_read_names(struct history_store *store, int32_t most_days, struct fleet *fleet,
                             struct error *error);

static inline size_t fleet_size(const struct fleet *fleet) {
    return BUFFER_COUNT(&fleet->stations.items, struct fleet_station);
}

static inline struct fleet_station *fleet_station_at(const struct fleet *fleet, size_t index) {
    return &BUFFER_ITEMS(&fleet->stations.items, struct fleet_station)[index];
}

static inline const struct fleet_connector *
fleet_connector_at(const struct fleet *fleet, const struct fleet_station *station, size_t index) {
    return &BUFFER_ITEMS(&fleet->connectors,
                         struct fleet_connector)[station->first_connector + index];
}

#endif
