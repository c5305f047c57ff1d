/* Halves what is left of a walk, and joins the answers of the halves. */
#include "cql_subset/select/walk.h"

#include <sys/param.h>

static bool is_one_group(const struct select_walk *walk) {
    return walk->plan->grouping.kind == GROUPING_ALL;
}

static bool can_join_answers(const struct select_walk *walk) {
    bool can_join = walk->plan->sorted_column_count == 0;
    for (size_t index = 0; is_one_group(walk) && index < walk->plan->aggregate_count; index++) {
        can_join &= aggregate_can_join(&walk->answer.aggregates[index]);
    }
    return can_join;
}

static uint64_t count_rows_left_in_page(const struct select_walk *walk) {
    uint32_t page_rows = walk->select->page_rows;
    return page_rows == 0 ? walk->remaining_rows
                          : MIN(walk->remaining_rows, page_rows - walk->answer.row_count);
}

/* Going by the rows so far. A helper beyond the end of the page would work for nothing. */
static bool is_likely_to_fit(const struct select_walk *walk) {
    double passed = (double)walk->course.first - (double)walk->origin + 1;
    double left = (double)walk->course.last - (double)walk->course.first;
    return walk->answer.row_count * left / passed < (double)count_rows_left_in_page(walk);
}

static bool split_between_partitions(struct select_walk *walk, struct course *later) {
    struct course *course = &walk->course;
    if (course->first == course->last || course->is_last_partition || !is_likely_to_fit(walk)) {
        return false;
    }

    uint64_t half = ((uint64_t)course->last - (uint64_t)course->first) / 2;
    *later = (struct course){.first = course->first + (int64_t)half + 1, .last = course->last};
    course->last = later->first - 1;
    return true;
}

/* Of two components of one fixed width, in the first word in which they differ. */
static void append_middle_component(struct buffer *middle, struct bytes low, struct bytes high) {
    size_t offset = 0;
    while (low.data[offset] == high.data[offset]) {
        offset++;
    }

    size_t width_bytes = MIN(sizeof(uint64_t), high.length - offset);
    uint64_t from = load_unsigned(low.data + offset, width_bytes);
    uint64_t to = load_unsigned(high.data + offset, width_bytes);
    buffer_append(middle, high.data, offset);
    value_append_integer(middle, (int64_t)(to - (to - from) / 2), width_bytes);
    buffer_append(middle, high.data + offset + width_bytes, high.length - offset - width_bytes);
}

/* A bound above `low` and up to the key `high`. It is about halfway where keys are times or
 * numbers. */
static void find_middle(struct bytes low, struct bytes high, struct buffer *middle) {
    struct byte_reader lows = byte_reader_of(low);
    for (struct byte_reader highs = byte_reader_of(high); highs.remaining_bytes > 0;) {
        struct bytes from = key_take_component(&lows);
        struct bytes to = key_take_component(&highs);
        bool are_equal = bytes_equal(from, to);
        if (!are_equal && from.length > 1 && from.data[0] == to.data[0] &&
            to.data[0] < KEY_TAG_VARIABLE_ASCENDING) {
            append_middle_component(middle, from, to);
        } else {
            buffer_append_bytes(middle, to);
        }
        if (!are_equal) {
            return;
        }
    }
}

static bool find_middle_of_rest(const struct select_walk *walk, struct snapshot snapshot,
                                struct read_options options, struct buffer *middle) {
    const struct course *course = &walk->course;
    struct slice rest = {buffer_bytes(&course->start),
                         walk->select->slices[walk->select->slice_count - 1].end};
    if (course->end.length > 0) {
        rest.end = buffer_bytes(&course->end);
    }

    struct error ignored;
    const struct row *last = NULL;
    options.now_seconds = walk->execution->now_seconds;
    options.skips_statics = true;
    options.packing = PACKING_BY_COLUMN;
    reader_begin(walk->reader, snapshot, &options);
    bool is_found =
        reader_open_partition(walk->reader, partition_key_of(buffer_bytes(&course->partition)),
                              &ignored) == STATUS_OK &&
        reader_open_slice(walk->reader, rest, true, &ignored) == STATUS_OK &&
        reader_next_row(walk->reader, &last, &ignored) == STATUS_OK && last != NULL &&
        bytes_compare(rest.start, last->clustering) < 0;
    if (is_found) {
        find_middle(rest.start, last->clustering, middle);
    }
    reader_end(walk->reader);
    return is_found && !middle->failed;
}

static bool split_partition(struct select_walk *walk, struct snapshot snapshot,
                            struct read_options options, struct course *later) {
    struct course *course = &walk->course;
    struct buffer own_end = {0};
    *later = (struct course){course->first, course->last, true,
                             .is_last_partition = course->is_last_partition};
    bool is_found = find_middle_of_rest(walk, snapshot, options, &later->start);
    buffer_assign(&later->partition, buffer_bytes(&course->partition));
    buffer_assign(&own_end, buffer_bytes(&later->start));
    if (!is_found || later->partition.failed || own_end.failed) {
        buffer_free(&own_end);
        course_free(later);
        return false;
    }

    later->end = course->end;
    course->end = own_end;
    course->is_last_partition = true;
    return true;
}

bool select_walk_split(struct select_walk *walk, struct snapshot snapshot,
                       struct read_options options, struct course *later_out) {
    const struct course *course = &walk->course;
    if (!can_join_answers(walk)) {
        return false;
    }

    bool is_long_partition = !walk->has_left_partition || course->first == course->last;
    bool may_cut_partition = is_one_group(walk) && !walk->plan->is_reversed &&
                             !walk->plan->is_distinct && walk->has_row &&
                             walk->remaining_partition_rows > 0;
    return (is_long_partition && may_cut_partition &&
            split_partition(walk, snapshot, options, later_out)) ||
           split_between_partitions(walk, later_out);
}

void select_walk_become_helper(struct select_walk *helper, struct course *course) {
    course_free(&helper->course);
    helper->course = *course;
    helper->origin = course->first;
    helper->has_row = true;
    helper->remaining_partition_rows = helper->select->partition_limit;
    *course = (struct course){0};
}

bool select_walk_can_join(const struct select_walk *walk, const struct select_walk *helper) {
    return !helper->is_over && helper->answer.row_count < count_rows_left_in_page(walk) &&
           answer_bytes(&walk->answer) + answer_bytes(&helper->answer) <= walk->most_bytes;
}

bool select_walk_join(struct select_walk *walk, struct select_walk *helper) {
    struct course own = walk->course;
    walk->course = helper->course;
    helper->course = own;
    walk->remaining_rows -= helper->answer.row_count;
    return answer_join(&walk->answer, &helper->answer);
}

void select_walk_go_on_alone(struct select_walk *walk) {
    struct course *course = &walk->course;
    course->is_inside = course->is_last_partition;
    if (course->is_last_partition) {
        buffer_free(&course->start);
        course->start = course->end;
        course->end = (struct buffer){0};
        walk->remaining_partition_rows = walk->select->partition_limit;
        walk->has_row = true;
    } else {
        course->first = course->last + 1;
    }

    course->is_last_partition = false;
    course->last = restrictions_scan(&walk->plan->where)
                       ? walk->select->tokens.last
                       : (int64_t)walk->select->partition_count - 1;
}
