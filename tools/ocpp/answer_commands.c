/* The questions whose answer is a page of commands. */
#include "tools/ocpp/charge_view.h"
#include "tools/ocpp/notes.h"
#include "tools/ocpp/render.h"

static void show_page(const struct history_page *page, bool names_stations,
                      const struct charge *charge, struct history_answer *answer) {
    answer->is_empty = page->count == 0;
    if (answer->wants_json) {
        answer->json = render_json(page);
        if (charge != NULL) {
            json_object_set_new(answer->json, "transaction", charge_view_json(charge));
        }
        return;
    }

    if (charge != NULL) {
        charge_view_append(charge, &answer->text);
    }
    render_text(page, names_stations, charge != NULL ? "Later" : "Older", &answer->text);
}

static enum status read_range(struct history_store *store, struct history_filter filter,
                              struct history_page *page, struct history_answer *answer,
                              struct error *error) {
    enum status status = page_read_history(store, filter, page, error);
    if (status == STATUS_OK && !filter.query->has_cursor) {
        status = notes_check_page(store, filter.query, page, answer, error);
    }
    return status == STATUS_OK && history_filter_needs_charges(filter.query)
               ? notes_check_backfill(store, answer, error)
               : status;
}

enum status question_history(struct history_store *store, const struct history_query *query,
                             struct history_answer *answer, struct error *error) {
    struct charge_list charges = {0};
    struct history_filter filter = {query, &charges, NULL};
    struct history_page page = {0};

    enum status status = history_filter_needs_charges(query)
                             ? charges_read(store, query->station, &charges, error)
                             : STATUS_OK;
    if (status == STATUS_OK && query->transaction_id.length > 0) {
        status = charge_view_choose(store, query, &charges, &filter.charge, answer, error);
    }
    if (status == STATUS_OK) {
        status = filter.charge != NULL ? page_read_charge(store, filter, &page, error)
                                       : read_range(store, filter, &page, answer, error);
    }
    if (status == STATUS_OK) {
        show_page(&page, false, filter.charge, answer);
    }

    page_free(&page);
    charges_free(&charges);
    return status;
}

enum status question_lookup(struct history_store *store, const struct history_query *query,
                            struct history_answer *answer, struct error *error) {
    struct history_page page = {0};
    enum status status = page_read_lookup(store, query, &page, error);
    if (status == STATUS_OK) {
        show_page(&page, true, NULL, answer);
    }
    page_free(&page);
    return status;
}
