/* A station's list of charges. */
#include "tools/common/moment.h"
#include "tools/common/progress.h"
#include "tools/common/text.h"
#include "tools/ocpp/charge_view.h"
#include "tools/ocpp/notes.h"
#include "tools/ocpp/render.h"

#include <math.h>
#include <stdlib.h>

static int newest_first(const void *left, const void *right) {
    const struct charge *first = left;
    const struct charge *second = right;
    if (first->first_seen_at != second->first_seen_at) {
        return first->first_seen_at > second->first_seen_at ? -1 : 1;
    }
    return bytes_compare(second->id, first->id);
}

/* Sorts the charges, moves those that match to the front and counts them. */
static size_t select_charges(const struct history_query *query, struct charge *charges,
                             size_t count) {
    if (count > 0) {
        qsort(charges, count, sizeof(*charges), newest_first);
    }

    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (charge_overlaps(&charges[i], query->from, query->to) &&
            (query->connector_id == NO_NUMBER || query->connector_id == charges[i].connector_id) &&
            (query->evse_id == NO_NUMBER || query->evse_id == charges[i].evse_id)) {
            charges[kept++] = charges[i];
        }
    }
    return kept;
}

static double total_energy_wh(const struct charge *charges, size_t count) {
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        total += fmax(charge_energy_wh(&charges[i]), 0); /* fmax passes over NaN. */
    }
    return total;
}

static json_t *list_json(const struct history_query *query, const struct charge *charges,
                         size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        list = query_shows(query, i) ? render_append(list, charge_view_json(&charges[i])) : list;
    }
    return json_pack("{so sI so?}", "transactions", list, "count", (json_int_t)count, "energy_wh",
                     render_optional_measure(total_energy_wh(charges, count)));
}

static void append_list(const struct history_query *query, const struct charge *charges,
                        size_t count, struct buffer *out) {
    size_t shown = 0;
    if (count > 0) {
        struct text_table table = charge_view_table();
        for (size_t i = 0; i < count; i++) {
            if (query_shows(query, i)) {
                charge_view_add_row(&table, &charges[i]);
                shown++;
            }
        }
        text_table_finish(&table, out);
    }

    if (shown < count) {
        buffer_append_format(out, "%s of ", grouped(shown).text);
    }
    buffer_append_format(out, "%s, %.3f kWh%s\n", counted(count, "charge").text,
                         total_energy_wh(charges, count) / 1000, shown < count ? " in all" : "");
}

enum status question_transactions(struct history_store *store, const struct history_query *query,
                                  struct history_answer *answer, struct error *error) {
    struct charge_list list = {0};
    enum status status = charges_read(store, query->station, &list, error);
    if (status != STATUS_OK) {
        charges_free(&list);
        return status;
    }

    struct charge *charges = BUFFER_ITEMS(&list.charges, struct charge);
    size_t total = BUFFER_COUNT(&list.charges, struct charge);
    size_t count = select_charges(query, charges, total);
    answer->is_empty = count == 0;
    if (answer->wants_json) {
        answer->json = list_json(query, charges, count);
    } else {
        append_list(query, charges, count, &answer->text);
    }

    if (count == 0 && total > 0) {
        int64_t latest = charges[0].last_seen_at;
        notes_add(answer, "other_charges",
                  json_pack("{so}", "latest", render_optional_time(latest)),
                  "'%s' has %s outside this search. The latest is of %s.",
                  text_excerpt(query->station).text, counted(total, "charge").text,
                  moment_format_second(latest).text);
    }
    charges_free(&list);

    status = notes_check_station(store, query, total > 0 ? SEARCH_FOUND : SEARCH_NO_CHARGES, answer,
                                 error);
    return status == STATUS_OK ? notes_check_backfill(store, answer, error) : status;
}
