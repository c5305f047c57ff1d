#include "tools/ocpp/notes.h"

#include "tools/common/moment.h"
#include "tools/common/progress.h"
#include "tools/common/text.h"
#include "tools/ocpp/bookmark.h"
#include "tools/ocpp/methods.h"
#include "tools/ocpp/render.h"
#include "tools/ocpp/walk.h"

#include <stdarg.h>

enum {
    MOST_SUGGESTIONS = 5,
    MOST_LISTED_METHODS = 30,
    MOST_SCANNED_DAYS = 20000,
};

/* The names that are nearest to a wanted one, nearest first. They are borrowed. */
struct suggestions {
    struct bytes wanted;
    struct bytes names[MOST_SUGGESTIONS + 1];
    size_t distances[MOST_SUGGESTIONS + 1];
    size_t count;
};

void notes_add(struct history_answer *answer, const char *kind, json_t *members, const char *format,
               ...) {
    va_list arguments;
    va_start(arguments, format);
    json_t *note = json_pack("{ss so}", "kind", kind, "text", json_vsprintf(format, arguments));
    va_end(arguments);

    json_object_update_new(note, members);
    answer->notes = render_append(answer->notes != NULL ? answer->notes : json_array(), note);
}

void notes_add_backfill(struct history_answer *answer) {
    notes_add(answer, "backfill", NULL,
              "The lists of stations and charges do not know all stored commands yet. "
              "'stationdb ocpp backfill' fills them.");
}

enum status notes_check_backfill(struct history_store *store, struct history_answer *answer,
                                 struct error *error) {
    bool is_needed = false;
    enum status status = bookmark_needs_backfill(store, &is_needed, error);
    if (status == STATUS_OK && is_needed) {
        notes_add_backfill(answer);
    }
    return status;
}

static void suggest(struct suggestions *found, struct bytes name) {
    size_t distance = text_distance(name, found->wanted);
    distance = distance > 1 && text_contains_in_any_case(name, found->wanted) ? 2 : distance;

    size_t place = found->count;
    for (; place > 0 && (found->distances[place - 1] > distance ||
                         (found->distances[place - 1] == distance &&
                          bytes_compare(found->names[place - 1], name) > 0));
         place--) {
        found->names[place] = found->names[place - 1];
        found->distances[place] = found->distances[place - 1];
    }
    found->names[place] = name;
    found->distances[place] = distance;
    found->count += found->count < MOST_SUGGESTIONS;
}

static bool has_near_miss(const struct suggestions *found) {
    return found->count > 0 && found->distances[0] <= 1 + found->wanted.length / 4;
}

/* Appends the name to the array and to a list in words. */
static void list_name(json_t *names, struct buffer *words, struct bytes name) {
    buffer_append_format(words, "%s%s", words->length > 0 ? ", " : "", text_excerpt(name).text);
    json_array_append_new(names, render_optional_text(name));
}

static const char *finish_words(struct buffer *words) {
    buffer_append_u8(words, 0);
    return words->failed ? "" : (const char *)words->data;
}

static void add_unknown_station(struct history_answer *answer, struct bytes name,
                                const struct fleet *fleet) {
    struct suggestions found = {.wanted = name};
    for (size_t i = 0; i < fleet_size(fleet); i++) {
        suggest(&found, fleet_station_at(fleet, i)->name);
    }

    json_t *names = json_array();
    struct buffer words = {0};
    bool differs_in_case = found.count > 0 && found.distances[0] == 0;
    for (size_t i = 0; i < found.count && (!differs_in_case || found.distances[i] == 0); i++) {
        list_name(names, &words, found.names[i]);
    }

    const char *lead = has_near_miss(&found) ? "Similar names: " : "The history has, for example: ";
    lead = differs_in_case ? "Names are case-sensitive, and the history has " : lead;
    notes_add(answer, "unknown_station", json_pack("{so}", "stations", names),
              "There is no station '%s'. %s%s.", text_excerpt(name).text,
              found.count > 0 ? lead : "The history is empty", finish_words(&words));
    buffer_free(&words);
}

/* Makes the time of the day's latest command out of its midnight. */
static enum status find_latest_of_day(struct history_store *store, struct bytes station,
                                      int64_t *time, struct error *error) {
    const struct history_query day = {.station = station,
                                      .from = *time,
                                      .to = *time + DAY_MILLISECONDS - 1,
                                      .connector_id = NO_NUMBER,
                                      .evse_id = NO_NUMBER};
    const struct charge_list none = {0};
    struct walk *walk = walk_create(store, (struct history_filter){&day, &none, NULL});
    const struct walk_row *row = NULL;
    enum status status = walk == NULL ? error_no_memory(error) : walk_next(walk, &row, error);
    *time = row != NULL ? row->position.created_at : *time;
    walk_free(walk);
    return status;
}

/* For a station that `stations` does not know for sure. Adds a note if `commands` lacks it too. */
static enum status search_names(struct history_store *store, struct bytes name, bool needs_backfill,
                                int64_t *latest_out, struct history_answer *answer,
                                struct error *error) {
    struct fleet fleet = {0};
    enum status status =
        needs_backfill ? STATUS_OK : fleet_read(store, (struct bytes){0}, &fleet, error);
    bool is_partial = false;
    if (status == STATUS_OK && fleet_size(&fleet) == 0) {
        /* A cluster that lacks a node may fail a scan, which must not fail the search itself. */
        is_partial = fleet_read_names(store, MOST_SCANNED_DAYS, &fleet, error) != STATUS_OK ||
                     fleet.days_left == 0;
    }

    const struct fleet_station *station = keyed_list_find(&fleet.stations, name);
    if (status == STATUS_OK && station != NULL) {
        *latest_out = station->last_command;
        status = find_latest_of_day(store, name, latest_out, error);
    } else if (status == STATUS_OK && is_partial) {
        notes_add(answer, "out_of_range", NULL,
                  "No station '%s' has a command in this range. Names are case-sensitive.",
                  text_excerpt(name).text);
    } else if (status == STATUS_OK) {
        add_unknown_station(answer, name, &fleet);
    }
    fleet_free(&fleet);
    return status;
}

enum status notes_check_station(struct history_store *store, const struct history_query *query,
                                enum search_result result, struct history_answer *answer,
                                struct error *error) {
    bool has_rows = result == SEARCH_FOUND;
    if (has_rows && query->has_to) {
        return STATUS_OK;
    }

    struct fleet one = {0};
    bool needs_backfill = false;
    enum status status = fleet_read(store, query->station, &one, error);
    int64_t latest = fleet_size(&one) > 0 ? fleet_station_at(&one, 0)->last_command : NO_NUMBER;
    fleet_free(&one);
    if (status == STATUS_OK && latest == NO_NUMBER && !has_rows) {
        status = bookmark_needs_backfill(store, &needs_backfill, error);
        if (status == STATUS_OK) {
            status = search_names(store, query->station, needs_backfill, &latest, answer, error);
        }
    }

    /* Commands that came in during the search are not in the future. */
    if (status == STATUS_OK && !query->has_to && latest > moment_present()) {
        notes_add(answer, "future", json_pack("{so}", "latest", render_optional_time(latest)),
                  "The search ends now, but '%s' has commands in the future, up to %s. If its log "
                  "is in local time, it needs --zone when it is imported.",
                  text_excerpt(query->station).text, moment_format(latest).text);
    } else if (status == STATUS_OK && latest != NO_NUMBER && result == SEARCH_NO_COMMANDS) {
        notes_add(answer, "out_of_range", json_pack("{so}", "latest", render_optional_time(latest)),
                  "'%s' has no%s command in this range. Its latest is of %s.",
                  text_excerpt(query->station).text,
                  query->method_count > 0 || query->except != NULL ? " such" : "",
                  moment_format(latest).text);
    }
    return status;
}

static void add_absent_method(struct history_answer *answer, struct bytes wanted,
                              const struct keyed_list *present) {
    const struct method_name *methods = BUFFER_ITEMS(&present->items, struct method_name);
    size_t count = BUFFER_COUNT(&present->items, struct method_name);
    struct suggestions found = {.wanted = wanted};
    for (size_t i = 0; i < count; i++) {
        suggest(&found, method_name_bytes(&methods[i]));
    }

    json_t *names = json_array();
    struct buffer words = {0};
    bool is_near = has_near_miss(&found);
    for (size_t i = 0; i < (is_near ? 1 : count) && i < MOST_LISTED_METHODS; i++) {
        list_name(names, &words, is_near ? found.names[0] : method_name_bytes(&methods[i]));
    }

    notes_add(answer, "absent_method",
              json_pack("{so so}", "method", render_optional_text(wanted), "methods", names),
              "These days have no method '%s'. %s %s%s", text_excerpt(wanted).text,
              is_near ? "Did you mean" : "They have", finish_words(&words), is_near ? "?" : ".");
    buffer_free(&words);
}

/* Sets *has_rows if the range's days have any command. */
static enum status check_methods(struct history_store *store, const struct history_query *query,
                                 uint64_t seen, bool *has_rows, struct history_answer *answer,
                                 struct error *error) {
    if ((size_t)__builtin_popcountll(seen) == query->method_count) {
        return STATUS_OK;
    }

    struct keyed_list present = {0};
    enum status status = methods_list(store, query->station, moment_day(query->from),
                                      moment_day(query->to), &present, error);
    for (size_t i = 0; i < query->method_count && status == STATUS_OK; i++) {
        if (present.items.length > 0 && keyed_list_find(&present, query->methods[i]) == NULL) {
            add_absent_method(answer, query->methods[i], &present);
            *has_rows = true;
        }
    }
    keyed_list_free(&present);
    return status;
}

enum status notes_check_page(struct history_store *store, const struct history_query *query,
                             const struct history_page *page, struct history_answer *answer,
                             struct error *error) {
    bool has_rows = page->rows_read > 0;
    if (has_rows && page->count == 0 && page->count_kind == COUNT_EXACT) {
        notes_add(answer, "filtered", NULL, "The filters leave out the %s in this range.",
                  counted((uint64_t)page->rows_read, "command").text);
    }

    enum status status = check_methods(store, query, page->seen_methods, &has_rows, answer, error);
    return status == STATUS_OK
               ? notes_check_station(store, query, has_rows ? SEARCH_FOUND : SEARCH_NO_COMMANDS,
                                     answer, error)
               : status;
}
