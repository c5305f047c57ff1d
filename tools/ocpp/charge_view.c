#include "tools/ocpp/charge_view.h"

#include "tools/common/moment.h"
#include "tools/common/progress.h"
#include "tools/common/text.h"
#include "tools/ocpp/bookmark.h"
#include "tools/ocpp/notes.h"
#include "tools/ocpp/render.h"

#include <math.h>
#include <stdio.h>

static enum status refuse_missing(struct history_store *store, const struct history_query *query,
                                  size_t namesakes, struct error *error) {
    bool needs_backfill = false;
    enum status status = bookmark_needs_backfill(store, &needs_backfill, error);
    if (status != STATUS_OK) {
        return status;
    }

    return error_set(error, STATUS_NOT_FOUND, "'%s' has no transaction '%s'%s%s",
                     text_excerpt(query->station).text, text_excerpt(query->transaction_id).text,
                     namesakes > 0 ? " in this range" : "",
                     needs_backfill ? ", or 'stationdb ocpp backfill' has yet to find it" : "");
}

enum status charge_view_choose(struct history_store *store, const struct history_query *query,
                               const struct charge_list *list, const struct charge **charge_out,
                               struct history_answer *answer, struct error *error) {
    int64_t from = query->has_from ? query->from : 0;
    int64_t to = query->has_to ? query->to : MOMENT_END;
    size_t namesakes = 0;
    *charge_out = NULL;
    for (size_t i = 0; i < BUFFER_COUNT(&list->charges, struct charge); i++) {
        const struct charge *charge = &BUFFER_ITEMS(&list->charges, struct charge)[i];
        if (bytes_equal(charge->id, query->transaction_id)) {
            namesakes++;
            *charge_out = charge_overlaps(charge, from, to) ? charge : *charge_out;
        }
    }

    if (*charge_out == NULL) {
        return refuse_missing(store, query, namesakes, error);
    }
    if (namesakes > 1 && !query->has_to) {
        notes_add(answer, "reused_id", NULL,
                  "%s charges have this id, and this is the latest. A range picks another.",
                  grouped(namesakes).text);
    }
    return STATUS_OK;
}

static const char *state_of(const struct charge *charge) {
    if (charge->ended_at != NO_NUMBER) {
        return "ended";
    }
    return charge->is_abandoned ? "abandoned" : "open";
}

json_t *charge_view_json(const struct charge *charge) {
    /* clang-format off */
    return json_pack(
        "{so? ss so? so? so so? so? so? so? so?}",
        "id", render_optional_text(charge->id),
        "state", state_of(charge),
        "started_at", render_optional_time(charge->started_at),
        "ended_at", render_optional_time(charge->ended_at),
        "last_seen_at", render_optional_time(charge->last_seen_at),
        "energy_wh", render_optional_measure(charge_energy_wh(charge)),
        "stop_reason", render_optional_text(charge->stop_reason),
        "evse_id", render_optional_number(charge->evse_id),
        "connector_id", render_optional_number(charge->connector_id),
        "id_tag", render_optional_text(charge->id_tag));
    /* clang-format on */
}

struct text_table charge_view_table(void) {
    static const char *const headings[] = {"ID",   "CONNECTOR", "START",      "END",
                                           "TIME", "KWH",       "STOP REASON"};
    return text_table_start("llllrrl", headings);
}

void charge_view_add_row(struct text_table *table, const struct charge *charge) {
    bool has_start = charge->started_at != NO_NUMBER;
    char energy[32] = "-";
    if (!isnan(charge_energy_wh(charge))) {
        snprintf(energy, sizeof(energy), "%.3f", charge_energy_wh(charge) / 1000);
    }

    text_table_add(table, charge->id);
    text_table_add_text(table, render_place(charge->evse_id, charge->connector_id).text);
    text_table_add_text(table,
                        has_start ? moment_format_second(charge->started_at).text : "unknown");
    text_table_add_text(table, charge->ended_at != NO_NUMBER
                                   ? moment_format_second(charge->ended_at).text
                                   : state_of(charge));
    text_table_add_text(
        table,
        has_start ? moment_format_span(charge->last_seen_at - charge->started_at).text : "-");
    text_table_add_text(table, energy);
    text_table_add(table, charge->stop_reason);
}

void charge_view_append(const struct charge *charge, struct buffer *out) {
    struct text_table table = charge_view_table();
    charge_view_add_row(&table, charge);
    text_table_finish(&table, out);
    buffer_append_u8(out, '\n');
}
