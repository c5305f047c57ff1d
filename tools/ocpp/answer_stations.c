/* The list of stations. */
#include "tools/common/progress.h"
#include "tools/common/text.h"
#include "tools/ocpp/notes.h"
#include "tools/ocpp/station_view.h"

#include <inttypes.h>
#include <stdlib.h>

struct station_list {
    const struct history_query *query;
    struct fleet fleet;
    struct buffer matches; /* Pointers to the fleet's stations, in the query's order. */
    int64_t health_counts[HEALTH_COUNT];
};

static bool matches(const struct station_list *list, const struct fleet_station *station) {
    const struct history_query *query = list->query;
    bool is_silent = query->silent_milliseconds == NO_NUMBER || station->last_heard == NO_NUMBER ||
                     list->fleet.now - station->last_heard >= query->silent_milliseconds;
    return is_silent && text_contains_in_any_case(station->name, query->name) &&
           (!query->wants_faulted || station->health == HEALTH_FAULTED) &&
           (query->healths == 0 || (query->healths & 1U << station->health) != 0);
}

/* Lower comes first, which is the worse in every order. */
static int64_t rank_of(const struct fleet_station *station, enum fleet_order order) {
    switch (order) {
    case ORDER_BY_HEALTH:
        return station->health * (INT64_C(1) << 40) - station->faults - station->errors;
    case ORDER_BY_HEARD:
        return station->last_heard;
    case ORDER_BY_FAULTS:
        return -station->faults;
    case ORDER_BY_ERRORS:
        return -station->errors;
    case ORDER_BY_REJECTIONS:
        return -station->rejections;
    default:
        return 0;
    }
}

static int compare_stations(const void *left, const void *right, void *context) {
    const struct history_query *query = ((const struct station_list *)context)->query;
    const struct fleet_station *first = *(const struct fleet_station *const *)left;
    const struct fleet_station *second = *(const struct fleet_station *const *)right;
    int64_t first_rank = rank_of(first, query->order);
    int64_t second_rank = rank_of(second, query->order);

    /* strverscmp puts CS-9 before CS-10. */
    int order = first_rank != second_rank
                    ? (first_rank > second_rank) - (first_rank < second_rank)
                    : strverscmp((const char *)first->name.data, (const char *)second->name.data);
    return query->is_reversed ? -order : order;
}

static size_t match_count(const struct station_list *list) {
    return BUFFER_COUNT(&list->matches, const struct fleet_station *);
}

static const struct fleet_station *match_at(const struct station_list *list, size_t index) {
    return BUFFER_ITEMS(&list->matches, const struct fleet_station *)[index];
}

static void select_stations(struct station_list *list) {
    for (size_t i = 0; i < fleet_size(&list->fleet); i++) {
        const struct fleet_station *station = fleet_station_at(&list->fleet, i);
        list->health_counts[station->health]++;
        if (matches(list, station)) {
            buffer_append(&list->matches, &station, sizeof(const struct fleet_station *));
        }
    }
    if (list->matches.length > 0) {
        qsort_r(list->matches.data, match_count(list), sizeof(const struct fleet_station *),
                compare_stations, list);
    }
}

static void append_list_json(const struct station_list *list, struct buffer *out) {
    const char *separator = "";
    buffer_append_format(out, "{\"stations\":[");
    for (size_t i = 0; i < match_count(list); i++) {
        if (query_shows(list->query, i)) {
            buffer_append_bytes(out, bytes_of_text(separator));
            station_view_append_json(&list->fleet, match_at(list, i), out);
            separator = ",";
        }
    }

    buffer_append_format(out, "],\"count\":%zu,\"totals\":", match_count(list));
    for (enum health health = 0; health < HEALTH_COUNT; health++) {
        buffer_append_format(out, "%c\"%s\":%" PRId64, health == 0 ? '{' : ',',
                             health_names[health], list->health_counts[health]);
    }
    buffer_append_format(out, "}}");
}

static void append_list(const struct station_list *list, struct buffer *out) {
    struct text_table table =
        match_count(list) > 0 ? station_view_table() : (struct text_table){.alignments = ""};
    size_t shown = 0;
    for (size_t i = 0; i < match_count(list); i++) {
        if (query_shows(list->query, i)) {
            station_view_add_row(&table, &list->fleet, match_at(list, i));
            shown++;
        }
    }
    text_table_finish(&table, out);

    bool is_filtered = match_count(list) < fleet_size(&list->fleet);
    buffer_append_format(
        out, "%s of %s. ", grouped(shown).text,
        counted(match_count(list), is_filtered ? "matching station" : "station").text);

    const int64_t *counts = list->health_counts;
    buffer_append_format(out, "The fleet has %s: %s faulted, %s silent and %s with errors.\n",
                         grouped(fleet_size(&list->fleet)).text,
                         grouped((uint64_t)counts[HEALTH_FAULTED]).text,
                         grouped((uint64_t)counts[HEALTH_SILENT]).text,
                         grouped((uint64_t)counts[HEALTH_ERRORS]).text);
}

/* Other writers than the import, such as the benchmark, fill only `commands`. */
static enum status check_completeness(struct history_store *store, const struct station_list *list,
                                      struct history_answer *answer, struct error *error) {
    if (fleet_size(&list->fleet) > 0 || list->query->station.length > 0) {
        return notes_check_backfill(store, answer, error);
    }

    struct fleet sample = {0};
    enum status status = fleet_read_names(store, 1, &sample, error);
    if (fleet_size(&sample) > 0) {
        notes_add_backfill(answer);
    }
    fleet_free(&sample);
    return status;
}

enum status question_stations(struct history_store *store, const struct history_query *query,
                              struct history_answer *answer, struct error *error) {
    struct station_list list = {.query = query};
    enum status status = fleet_read(store, query->station, &list.fleet, error);
    if (status == STATUS_OK) {
        select_stations(&list);
        status = list.matches.failed ? error_no_memory(error)
                                     : check_completeness(store, &list, answer, error);
    }

    answer->is_empty = match_count(&list) == 0;
    if (status == STATUS_OK && answer->wants_json) {
        append_list_json(&list, &answer->text);
    } else if (status == STATUS_OK) {
        append_list(&list, &answer->text);
    }

    buffer_free(&list.matches);
    fleet_free(&list.fleet);
    return status;
}
